// Each random number is a hash of its place and a seed, so any device can draw them in parallel.

#include <bit>
#include <numbers>

#include "ops/registry.h"
#include "ops/standard/cumulative.h"

namespace tenon::ops {
namespace {

/// SplitMix64's finaliser.
Traced mixed(Traced bits) {
  const auto fold = [&](int shift) {
    return bits ^ Traced::apply(expr::Op::shift_right, std::array<Traced, 2>{bits, shift});
  };
  const auto word = [](uint64_t value) { return Traced::constant(DType::u64, &value); };
  bits = fold(30) * word(0xBF58476D1CE4E5B9);
  bits = fold(27) * word(0x94D049BB133111EB);
  return fold(31);
}

/// In [0, 1), of type float32 or float64. A node that names a seed draws the same in each run.
Array uniform(const Context& node, const Dims& shape, DType dtype) {
  Builder& builder = node.builder();
  const Array seed = node.has("seed") ? scalar(builder, std::bit_cast<int32_t>(node.real("seed")))
                                      : Array(builder, builder.add(prim::Seed{}, {}));
  const Array stream = map([](auto bits) { return mixed(cast(bits, DType::u64)); }, seed);
  const auto draw = [&](auto place, auto start) {
    const int64_t steps = int64_t{1} << (dtype == DType::f64 ? 53 : 24);
    const Traced bits = mixed(cast(place, DType::u64) * 0x1E3779B97F4A7C15 + start);
    return cast(bits & (steps - 1), dtype) / static_cast<double>(steps);
  };
  return reshape(map(draw, iota(builder, product(shape)), stream), shape);
}

Array draw_uniform(const Context& node, const Dims& shape, DType dtype) {
  const double low = node.real("low", 0);
  const double high = node.real("high", 1);
  return map([&](auto x) { return cast(x * (high - low) + low, dtype); },
             uniform(node, shape, working_type(dtype)));
}

/// By Box and Muller's transform.
Array draw_normal(const Context& node, const Dims& shape, DType dtype) {
  const Array pairs = uniform(node, {2, product(shape)}, working_type(dtype));
  const auto normal = [&](auto radius, auto angle) {
    const Traced standard = sqrt(log(1 - radius) * -2) * cos(angle * (2 * std::numbers::pi));
    return cast(standard * node.real("scale", 1) + node.real("mean", 0), dtype);
  };
  return reshape(map(normal, pick(pairs, 0, 0), pick(pairs, 0, 1)), shape);
}

using Draw = Array (*)(const Context&, const Dims&, DType);

auto of_shape(Draw draw) {
  return [draw](const Context& node) {
    return draw(node, to_dims(node.integers("shape")), node.dtype("dtype", DType::f32));
  };
}

auto like_input(Draw draw) {
  return [draw](const Context& node) {
    return draw(node, node.input(0).shape(), node.dtype("dtype", node.input(0).dtype()));
  };
}

Array bernoulli(const Context& node) {
  const Array chances = cast(node.input(0), working_type(node.input(0).dtype()));
  const DType dtype = node.dtype("dtype", node.input(0).dtype());
  return map([&](auto x, auto chance) { return cast(x < chance, dtype); },
             uniform(node, chances.shape(), chances.dtype()), chances);
}

/// A draw is the number of classes whose running total lies below it.
Array multinomial(const Context& node) {
  const Array logits = cast(node.input(0), working_type(node.input(0).dtype()));
  require_exact_rank(logits, 2, "the input");
  const Array totals = unsqueeze(cumulative_sum(emit(prim::Softmax{1}, {logits}), 1), {1});
  const Array draws =
      uniform(node, {logits.dim(0), node.integer("sample_size", 1), 1}, logits.dtype());
  const auto is_below = [&](auto total, auto draw, auto all) {
    return cast(total <= draw * all, node.dtype("dtype", DType::i32));
  };
  return sum(map(is_below, totals, draws, slice(totals, 2, {logits.dim(1) - 1, 1})), 2);
}

TENON_OPERATOR(kOnnx, "RandomUniform", 1, of_shape(draw_uniform));
TENON_OPERATOR(kOnnx, "RandomUniformLike", 1, like_input(draw_uniform));
TENON_OPERATOR(kOnnx, "RandomNormal", 1, of_shape(draw_normal));
TENON_OPERATOR(kOnnx, "RandomNormalLike", 1, like_input(draw_normal));
TENON_OPERATOR(kOnnx, "Bernoulli", 15, bernoulli);
TENON_OPERATOR(kOnnx, "Multinomial", 7, multinomial);

}  // namespace
}  // namespace tenon::ops
