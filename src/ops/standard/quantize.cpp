#include "ops/standard/quantize.h"

#include "ops/registry.h"

namespace tenon::ops {
namespace {

/// A scale or zero point, for the tensor, per index of an axis or per block, ready to broadcast.
Array spread_over(const Context& node, Array parameter, Array x) {
  if (parameter.size() == 1) return reshape(parameter, {});
  const int axis = node.axis(x.rank(), 1);
  const int64_t block = node.integer("block_size", 0);
  if (block == 0) {
    if (parameter.rank() != 1 || differ(parameter.dim(0), x.dim(axis))) {
      invalid("parameters of shape {} do not fit axis {} of {}", parameter.shape(), axis,
              x.shape());
    }
    return along_axis(parameter, axis, x.rank());
  }
  if (block < 0 || parameter.rank() != x.rank() ||
      differ(parameter.dim(axis), ceil_divide(x.dim(axis), block))) {
    invalid("parameters of shape {} do not fit blocks of {} along axis {} of {}", parameter.shape(),
            block, axis, x.shape());
  }
  const Array blocks =
      map([&](auto index) { return index / block; }, iota(node.builder(), x.dim(axis)));
  return emit(prim::Gather{prim::Gather::Kind::slices, axis}, {parameter, blocks});
}

Array zero_point_of(const Context& node, DType stored) {
  if (is_float(stored) || stored == DType::boolean) {
    invalid("quantised values cannot be {}", name_of(stored));
  }
  const std::optional<Array> given = node.optional_input(2);
  if (!given) return scalar(node.builder(), stored, 0);
  if (given->dtype() != stored) {
    invalid("the zero point is {}, but the values are {}", name_of(given->dtype()),
            name_of(stored));
  }
  return spread_over(node, *given, node.input(0));
}

Array quantize(const Context& node) {
  const Array x = node.input(0);
  const Array scale = spread_over(node, node.input(1), x);
  const std::optional<Array> zero_point = node.optional_input(2);
  const DType stored = node.dtype("output_dtype", zero_point ? zero_point->dtype() : DType::u8);
  const DType precision =
      node.dtype("precision", is_float(scale.dtype()) ? scale.dtype() : DType::f32);
  const auto function = [&](auto value, auto step, auto zero) {
    const Traced steps = cast(value, precision) / cast(step, precision);
    return to_stored(cast(steps, working_type(precision)), zero);
  };
  return map(function, x, scale, zero_point_of(node, stored));
}

Array dequantize(const Context& node) {
  const Array x = node.input(0);
  const Array scale = spread_over(node, node.input(1), x);
  const DType result = node.dtype("output_dtype", scale.dtype());
  const DType working = working_type(result);
  const auto function = [&](auto value, auto step, auto zero) {
    return cast((cast(value, working) - cast(zero, working)) * cast(step, working), result);
  };
  return map(function, x, scale, zero_point_of(node, x.dtype()));
}

/// To uint8, over the range of the input and zero.
Arrays dynamic_quantize(const Context& node) {
  using Kind = prim::Reduce::Kind;
  const Array x = node.input(0);
  const auto extreme = [&](Kind kind) {
    return reshape(emit(prim::Reduce{kind, {0}}, {reshape(x, {x.size()})}), {});
  };
  const Array low = map([](auto least) { return min(least, 0); }, extreme(Kind::min));
  const auto step_for = [](auto least, auto most) {
    const Traced range = max(most, 0) - least;
    return where(range == 0, 1, range / 255);
  };
  const Array scale = map(step_for, low, extreme(Kind::max));
  const Array zero_point =
      map([](auto least, auto step) { return cast(round(-least / step), DType::u8); }, low, scale);
  const auto function = [](auto value, auto step, auto zero) {
    return to_stored(value / step, zero);
  };
  return {map(function, x, scale, zero_point), scale, zero_point};
}

TENON_OPERATOR(kOnnx, "DynamicQuantizeLinear", 11, dynamic_quantize);
TENON_OPERATOR(kOnnx, "QuantizeLinear", 10, quantize);
TENON_OPERATOR(kOnnx, "DequantizeLinear", 10, dequantize);

}  // namespace
}  // namespace tenon::ops
