// The layers of `kIntegerDomain`.

#include <limits>

#include "base/dtype.h"
#include "ops/quantized/rewrites.h"
#include "ops/registry.h"
#include "ops/standard/dots.h"
#include "ops/standard/quantize.h"

namespace tenon::ops {
namespace {

/// No sum of so many products of 9-bit numbers overflows.
constexpr int64_t kMostDepth = std::numeric_limits<int32_t>::max() / (255 * 255);

/// One operand of a layer, as its DequantizeLinear had it.
class Quantized {
 public:
  Quantized(const Context& node, int side)
      : values(node.input(3 * side)),
        scale(node.input(3 * side + 1)),
        zero_point_(node.optional_input(3 * side + 2)),
        axis_(node.integer(fmt::format("axis{}", side))) {}

  /// Nothing unless it is bytes with constant zero points, one for all or along `channel_axis`.
  std::optional<Operand> as_bytes(std::optional<int> channel_axis) const {
    if (!is_byte(values.dtype()) || scale.dtype() != DType::f32) return std::nullopt;
    const auto fits = [&](Array parameter) {
      return parameter.size() == 1 ||
             (channel_axis && resolve_axis(axis_, values.rank()) == *channel_axis &&
              parameter.shape() == Dims{values.dim(*channel_axis)});
    };
    if (!fits(scale)) return std::nullopt;
    if (!zero_point_) return Operand{values, {0}};
    const auto zeros = constant_reals(*zero_point_);
    if (!zeros || !fits(*zero_point_) || zero_point_->dtype() != values.dtype())
      return std::nullopt;
    return Operand{values, {zeros->begin(), zeros->end()}};
  }

  Array as_floats() const {
    return dequantize(Attributes({{"axis", axis_}}), values, scale, zero_point_);
  }

  Array values;
  Array scale;

 private:
  std::optional<Array> zero_point_;
  int64_t axis_;
};

/// The real value of integer sums, whose channels are along `axis`.
Array rescaled(Array sums, const Quantized& x, const Quantized& weights, int axis) {
  const Array scales = map([](auto a, auto b) { return a * b; }, reshape(x.scale, {}),
                           reshape(weights.scale, {weights.scale.size()}));
  return map([](auto sum, auto scale) { return cast(sum, DType::f32) * scale; }, sums,
             along_axis(scales, axis, sums.rank()));
}

Array plus(Array x, Array bias) {
  return map([](auto a, auto b) { return a + b; }, x, bias);
}

/// Other convolutions have no integer kernel, and are far faster on floats than without one.
bool has_integer_kernel(const Context& node, Array weights) {
  if (!weights.constant() || weights.rank() < 3 || weights.rank() > 4) return false;
  const Shape shape = to_shape(weights.shape());
  const int64_t groups = node.integer("group", 1);
  const bool is_depthwise = shape[1] == 1 && shape[0] == groups;
  return weights.size().value() <= kMostDepth * shape[0] &&
         (groups == 1 || is_depthwise || shape[1] % 4 == 0);
}

Array conv(const Context& node) {
  const Quantized x(node, 0);
  const Quantized weights(node, 1);
  const std::optional<Array> bias = node.optional_input(6);
  const bool fits = has_integer_kernel(node, weights.values) &&
                    (!bias || bias->shape() == Dims{weights.values.dim(0)});
  const std::optional<Operand> a = fits ? x.as_bytes(std::nullopt) : std::nullopt;
  const std::optional<Operand> b = fits ? weights.as_bytes(0) : std::nullopt;
  if (!a || !b) return convolve(node, {x.as_floats()}, {weights.as_floats()}, bias);

  const Array y = rescaled(convolve(node, *a, *b), x, weights, 1);
  return bias ? plus(y, along_axis(*bias, 1, y.rank())) : y;
}

Array product(const Context& node) {
  const Quantized x(node, 0);
  const Quantized weights(node, 1);
  const int columns = node.flag("transB") ? 0 : 1;
  const auto as_matrix = [&](Array values) {
    return columns == 0 ? transpose(values, {1, 0}) : values;
  };
  const bool fits = weights.values.constant() && weights.values.rank() == 2 &&
                    weights.values.dim(1 - columns).value() <= kMostDepth;
  const std::optional<Operand> a = fits ? x.as_bytes(std::nullopt) : std::nullopt;
  const std::optional<Operand> b = fits ? weights.as_bytes(columns) : std::nullopt;

  const Array y = a && b ? rescaled(matmul(*a, {as_matrix(b->values), b->zero_points}), x, weights,
                                    x.values.rank() - 1)
                         : matmul({x.as_floats()}, {as_matrix(weights.as_floats())});
  const std::optional<Array> bias = node.optional_input(6);
  return bias ? plus(y, *bias) : y;
}

TENON_OPERATOR(kIntegerDomain, "Conv", 1, conv);
TENON_OPERATOR(kIntegerDomain, "Gemm", 1, product);
TENON_OPERATOR(kIntegerDomain, "MatMul", 1, product);

}  // namespace
}  // namespace tenon::ops
