#include "ops/context.h"

#include "ops/scope.h"

namespace tenon::ops {

Builder& Context::builder() const {
  return scope_.builder();
}

Array Context::input(int index) const {
  const std::optional<Array> value = optional_input(index);
  if (!value) invalid("input {} is missing", index);
  return *value;
}

std::optional<Array> Context::optional_input(int index) const {
  return index < std::ssize(inputs_) ? inputs_[index] : std::nullopt;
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

Arrays Context::lower_inline(const Body& body) const {
  return scope_.lower_inline(body);
}

Branches Context::lower_branches(const std::vector<Subgraph>& bodies) const {
  return scope_.lower_branches(bodies);
}

}  // namespace tenon::ops
