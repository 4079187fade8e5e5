#include <algorithm>

#include "ops/registry.h"

namespace tenon::ops {
namespace {

Tensor constant_value(const Attributes& given) {
  const auto list = [](const auto& values) { return Tensor::from({std::ssize(values)}, values); };
  if (given.has("value_int")) return Tensor::from({}, Integers{given.integer("value_int")});
  if (given.has("value_float")) return Tensor::from({}, Reals{given.real("value_float")});
  if (given.has("value_ints")) return list(given.integers("value_ints"));
  if (given.has("value_floats")) return list(given.reals("value_floats"));
  for (const char* name : {"value_string", "value_strings", "sparse_value"}) {
    if (given.has(name)) unsupported("Tenon has only dense numeric constants, not '{}'", name);
  }
  return given.tensor("value");
}

Array constant_of_shape(const Context& node) {
  Builder& builder = node.builder();
  const Array value =
      node.has("value") ? constant(builder, node.tensor("value")) : scalar(builder, DType::f32, 0);
  if (value.size() != 1) invalid("'value' must have one element, not {}", value.size());
  return broadcast(reshape(value, {}), node.dims("shape", 0));
}

Array shape_of(const Context& node) {
  const Dims shape = node.input(0).shape();
  const int64_t rank = std::ssize(shape);
  const auto position = [&](int64_t index) {
    return std::clamp<int64_t>(index < 0 ? index + rank : index, 0, rank);
  };
  const int64_t start = position(node.integer("start", 0));
  const int64_t end = std::max(start, position(node.integer("end", rank)));
  return sizes(node.builder(), Dims(shape.begin() + start, shape.begin() + end));
}

TENON_OPERATOR(kOnnx, "Constant", 1,
               [](const Context& node) { return constant(node.builder(), constant_value(node)); });
TENON_OPERATOR(kOnnx, "ConstantOfShape", 9, constant_of_shape);
TENON_OPERATOR(kOnnx, "Shape", 1, shape_of);
TENON_OPERATOR(kOnnx, "Size", 1,
               [](const Context& node) { return scalar(node.builder(), node.input(0).size()); });

}  // namespace
}  // namespace tenon::ops
