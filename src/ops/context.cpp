#include "ops/context.h"

#include <limits>

#include "ops/registry.h"
#include "ops/scope.h"

namespace tenon::ops {

Builder& Context::builder() const {
  return scope_.builder();
}

const Object& Context::object(int index) const {
  if (index < input_count()) {
    if (const std::optional<Object>& given = inputs_[index]) return *given;
  }
  invalid("input {} is missing", index);
}

Array Context::input(int index) const {
  return as_array(object(index), fmt::format("input {}", index));
}

std::optional<Array> Context::optional_input(int index) const {
  return has_input(index) ? std::optional(input(index)) : std::nullopt;
}

Arrays Context::inputs() const {
  Arrays all{input(0)};
  for (int index = 1; index < std::ssize(inputs_); ++index) all.push_back(input(index));
  return all;
}

std::optional<Dims> Context::optional_dims(std::string_view name, int index) const {
  if (has(name)) return to_dims(integers(name));
  const std::optional<Array> value = optional_input(index);
  if (!value) return std::nullopt;
  return with_context([&] { return fmt::format("input '{}'", name); },
                      [&] { return value->elements(); });
}

Dims Context::dims(std::string_view name, int index) const {
  std::optional<Dims> values = optional_dims(name, index);
  if (!values) invalid("'{}' (input {}) is missing", name, index);
  return *std::move(values);
}

std::optional<Integers> Context::fixed_integers(std::string_view name, int index) const {
  const std::optional<Dims> values = optional_dims(name, index);
  if (!values) return std::nullopt;
  if (!is_constant(*values)) unsupported("'{}' must be a constant, but is computed in a run", name);
  return to_shape(*values);
}

std::optional<Array> Context::optional_scalar(std::string_view name, int index, DType dtype) const {
  if (has(name)) return scalar(builder(), dtype, real(name));
  const std::optional<Array> value = optional_input(index);
  return value ? std::optional(as_scalar(*value, name)) : std::nullopt;
}

std::optional<Array> Context::computed_integers(int index) const {
  const std::optional<Array> value = optional_input(index);
  if (!value || value->constant() || value->size() == 0) return std::nullopt;
  if (is_float(value->dtype()) || value->rank() > 1) {
    invalid("input {} must be a list of integers, not {}", index, to_string(value->type()));
  }
  if (!value->size().is_constant()) {
    unsupported("input {} must have a fixed length, not {}", index, value->size());
  }
  return cast(with_rank(*value, 1), DType::i64);
}

Array Context::call(std::string_view type, const Arrays& inputs, Entries attributes) const {
  constexpr int64_t kNewest = std::numeric_limits<int64_t>::max();
  const Lowering* lowering = find_operator({std::string(kOnnx), std::string(type)}, kNewest);
  if (lowering == nullptr) unsupported("Tenon has no operator {}", type);
  const Context inner(scope_, Attributes(std::move(attributes)), {inputs.begin(), inputs.end()}, 1,
                      kNewest);
  return as_array((*lowering)(inner).front(), type);
}

Objects Context::lower_in(Region& region, const Body& body, const Objects& inputs) const {
  return scope_.lower_in(region, body, inputs);
}

}  // namespace tenon::ops
