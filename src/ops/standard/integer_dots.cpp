#include "ops/registry.h"
#include "ops/standard/dots.h"
#include "ops/standard/quantize.h"

namespace tenon::ops {
namespace {

/// An 8-bit operand. Its zero points are in `operand` where a type can carry them. Otherwise they
/// are `loose`, ready to broadcast against the result.
struct Side {
  Operand operand;
  std::optional<Array> loose;
};

using Dot = std::function<Array(const Operand&, const Operand&)>;
/// Makes a scale or zero point of one operand ready to broadcast against the result.
using Spread = std::function<Array(Array)>;

/// `channels` is how many zero points the operand's type could carry, besides just one.
Side side_of(Array values, std::optional<Array> zero_point, const Dim& channels,
             const Spread& spread) {
  if (size_of(values.dtype()) != 1 || values.dtype() == DType::boolean) {
    invalid("the operands must be int8 or uint8, not {}", name_of(values.dtype()));
  }
  if (!zero_point) return {{values, {0}}};
  if (zero_point->dtype() != values.dtype()) {
    invalid("a zero point is {}, but its operand is {}", name_of(zero_point->dtype()),
            name_of(values.dtype()));
  }
  const bool fits = zero_point->size() == 1 || zero_point->shape() == Dims{channels};
  if (const auto known = fits ? constant_reals(*zero_point) : std::nullopt) {
    return {{values, {known->begin(), known->end()}}};
  }
  return {{values, {0}}, cast(spread(*zero_point), DType::i32)};
}

/// A dot is linear in each operand, so dot(a - z, b) is dot(a, b) - z * dot(ones, b). That holds
/// with padding too, which the ones get as well.
Array accumulate(const Dot& dot, const Side& a, const Side& b) {
  if (!a.loose && !b.loose) return dot(a.operand, b.operand);
  const Side& side = a.loose ? a : b;
  const auto with = [&](const Operand& operand) {
    return a.loose ? accumulate(dot, {operand}, b) : accumulate(dot, a, {operand});
  };
  const Array values = side.operand.values;
  // Made from the operand, so that its dot is not worked out at load on the plain implementation.
  const Array ones = map([](auto value) { return (value & 0) | 1; }, values);
  return map([](auto whole, auto zero, auto sums) { return whole - zero * sums; },
             with(side.operand), *side.loose, with({ones, {0}}));
}

/// Where the operands and their parameters are among a node's inputs.
struct Positions {
  int b;
  int a_zero_point;
  int b_zero_point;
};
constexpr Positions kInteger{.b = 1, .a_zero_point = 2, .b_zero_point = 3};
constexpr Positions kLinear{.b = 3, .a_zero_point = 2, .b_zero_point = 5};

/// The int32 result of a dot, and how its operands' parameters line up with it.
struct Sums {
  Array values;
  Spread spread_a;
  Spread spread_b;
};

Sums conv_sums(const Context& node, Positions at, std::optional<Array> bias = {}) {
  const Array weights = node.input(at.b);
  require_rank(weights, 3, "the weights");
  const Spread for_image = [](Array parameter) {
    return as_scalar(parameter, "x_scale or x_zero_point");
  };
  const Spread for_weights = [rank = weights.rank()](Array parameter) {
    return along_axis(reshape(parameter, {parameter.size()}), 1, rank);
  };
  const Side a = side_of(node.input(0), node.optional_input(at.a_zero_point), 1, for_image);
  const Side b =
      side_of(weights, node.optional_input(at.b_zero_point), weights.dim(0), for_weights);
  if (!a.loose && !b.loose) {
    return {convolve(node, a.operand, b.operand, bias), for_image, for_weights};
  }

  Array sums =
      accumulate([&](const Operand& x, const Operand& w) { return convolve(node, x, w); }, a, b);
  if (bias) sums = sums + for_weights(*bias);
  return {sums, for_image, for_weights};
}

/// With constant weights, what one loose zero point takes from each column is a bias. So a
/// dynamically quantised layer is one product.
Array with_bias_for_zero_point(const Side& a, const Side& b) {
  const Array weights = b.operand.annotate(b.operand.values, 1);
  const Array ones = broadcast(scalar(weights.builder(), DType::u8, 1), {1, weights.dim(0)});
  const Array totals = reshape(emit(prim::MatMul{}, {ones, weights}), {weights.dim(1)});
  const Array bias = map([](auto zero, auto total) { return -zero * total; }, *a.loose, totals);
  return emit(prim::MatMul{}, {a.operand.values, weights, bias});
}

Sums matmul_sums(const Context& node, Positions at) {
  const Array left = node.input(0);
  const Array right = node.input(at.b);
  const auto spread = [vectors = left.rank() < 2 || right.rank() < 2](bool rows) -> Spread {
    return [=](Array parameter) {
      if (parameter.size() == 1) return reshape(parameter, {});
      if (vectors) {
        unsupported("with an operand of rank 1, Tenon takes one scale and zero point each");
      }
      return rows && parameter.rank() == 1 ? unsqueeze(parameter, {1}) : parameter;
    };
  };
  const Dim columns = right.rank() < 2 ? 1 : right.shape().back();
  const Side a = side_of(left, node.optional_input(at.a_zero_point), 1, spread(true));
  const Side b = side_of(right, node.optional_input(at.b_zero_point), columns, spread(false));
  const bool is_layer = a.loose && a.loose->rank() == 0 && left.rank() >= 2 && !b.loose &&
                        right.rank() == 2 && right.constant();
  return {is_layer ? with_bias_for_zero_point(a, b) : accumulate(matmul, a, b), spread(true),
          spread(false)};
}

Array requantize(const Context& node, const Sums& sums) {
  const auto scale = [&](int index) { return cast(node.input(index), DType::f32); };
  const Array factor =
      map([](auto a, auto b, auto y) { return a * b / y; }, sums.spread_a(scale(1)),
          sums.spread_b(scale(4)), as_scalar(scale(6), "y_scale"));
  return map(
      [](auto sum, auto by, auto zero) { return to_stored(cast(sum, DType::f32) * by, zero); },
      sums.values, factor, as_scalar(node.input(7), "y_zero_point"));
}

TENON_OPERATOR(kOnnx, "ConvInteger", 10,
               [](const Context& node) { return conv_sums(node, kInteger).values; });
TENON_OPERATOR(kOnnx, "MatMulInteger", 10,
               [](const Context& node) { return matmul_sums(node, kInteger).values; });
TENON_OPERATOR(kOnnx, "QLinearConv", 10, [](const Context& node) {
  return requantize(node, conv_sums(node, kLinear, node.optional_input(8)));
});
TENON_OPERATOR(kOnnx, "QLinearMatMul", 10,
               [](const Context& node) { return requantize(node, matmul_sums(node, kLinear)); });

}  // namespace
}  // namespace tenon::ops
