#include "ops/standard/quantize.h"

#include "ops/quantized/rewrites.h"
#include "ops/registry.h"

namespace tenon::ops {
namespace {

/// A scale or zero point, for the tensor, per index of an axis or per block, ready to broadcast.
Array spread_over(const Attributes& node, Array parameter, Array x) {
  if (parameter.size() == 1) return reshape(parameter, {});
  const int axis = resolve_axis(node.integer("axis", 1), x.rank());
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
      map([&](auto index) { return index / block; }, iota(x.builder(), x.dim(axis)));
  return emit(prim::Gather{prim::Gather::Kind::slices, axis}, {parameter, blocks});
}

Array zero_point_of(const Attributes& node, std::optional<Array> given, Array x, DType stored) {
  if (is_float(stored) || stored == DType::boolean) {
    invalid("quantised values cannot be {}", name_of(stored));
  }
  if (!given) return scalar(x.builder(), stored, 0);
  if (given->dtype() != stored) {
    invalid("the zero point is {}, but the values are {}", name_of(given->dtype()),
            name_of(stored));
  }
  return spread_over(node, *given, x);
}

/// `finish` is given the real number of steps, and the zero point.
template <class Finish>
Array quantize_with(const Context& node, const Finish& finish) {
  const Array x = node.input(0);
  const Array scale = spread_over(node, node.input(1), x);
  const std::optional<Array> zero_point = node.optional_input(2);
  const DType stored = node.dtype("output_dtype", zero_point ? zero_point->dtype() : DType::u8);
  const DType precision =
      node.dtype("precision", is_float(scale.dtype()) ? scale.dtype() : DType::f32);
  const auto function = [&](auto value, auto step, auto zero) {
    const Traced steps = cast(value, precision) / cast(step, precision);
    return finish(cast(steps, working_type(precision)), zero);
  };
  return map(function, x, scale, zero_point_of(node, zero_point, x, stored));
}

/// What `to_stored` gives, but as floats that are not rounded.
Traced to_unrounded(const Traced& steps, const Traced& zero_point) {
  const auto limit = [&](double beyond) {
    return cast(cast(Traced::constant(DType::f64, &beyond), zero_point.dtype()), steps.dtype());
  };
  return clamp(steps + cast(zero_point, steps.dtype()), limit(-1e30), limit(1e30));
}

Array to_reals(const Attributes& node, Array x, Array scale, Array zero_point) {
  const DType result = node.dtype("output_dtype", scale.dtype());
  const DType working = working_type(result);
  const auto function = [&](auto value, auto step, auto zero) {
    return cast((cast(value, working) - cast(zero, working)) * cast(step, working), result);
  };
  return map(function, x, spread_over(node, scale, x), zero_point);
}

Array from_unrounded(const Context& node) {
  const Array x = node.input(0);
  const std::optional<Array> zero = node.optional_input(2);
  return to_reals(node, x, node.input(1),
                  zero_point_of(node, zero, x, zero ? zero->dtype() : DType::u8));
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
  // The last rounding changes nothing. It lets back ends see that the cast gets whole numbers.
  const auto function = [](auto value, auto step, auto zero) {
    return cast(round(round(value / step) + zero), DType::u8);
  };
  return {map(function, x, scale, cast(zero_point, x.dtype())), scale, zero_point};
}

TENON_OPERATOR(kOnnx, "DynamicQuantizeLinear", 11, dynamic_quantize);
TENON_OPERATOR(kOnnx, "QuantizeLinear", 10,
               [](const Context& node) { return quantize_with(node, to_stored); });
TENON_OPERATOR(kOnnx, "DequantizeLinear", 10, [](const Context& node) {
  return dequantize(node, node.input(0), node.input(1), node.optional_input(2));
});
TENON_OPERATOR(kUnroundedDomain, "QuantizeLinear", 1,
               [](const Context& node) { return quantize_with(node, to_unrounded); });
TENON_OPERATOR(kUnroundedDomain, "DequantizeLinear", 1, from_unrounded);

}  // namespace

Array dequantize(const Attributes& attributes, Array x, Array scale,
                 std::optional<Array> zero_point) {
  return to_reals(attributes, x, scale, zero_point_of(attributes, zero_point, x, x.dtype()));
}

}  // namespace tenon::ops
