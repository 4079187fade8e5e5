#include <algorithm>
#include <limits>

#include "ops/registry.h"
#include "ops/standard/computed_axes.h"

namespace tenon::ops {
namespace {

using Kind = prim::Reduce::Kind;

/// Reduces `x` over sorted `axes`, which may be none, and keeps them as dimensions of 1.
using Reduction = std::function<Array(Array x, const Axes& axes)>;

Reduction plain(Kind kind) {
  return [kind](Array x, const Axes& axes) { return reduce(kind, x, axes); };
}

Array sum_of_sizes(Array x, const Axes& axes) {
  return reduce(Kind::sum, map([](auto value) { return abs(value); }, x), axes);
}

Array sum_of_squares(Array x, const Axes& axes) {
  return reduce(Kind::sum, map([](auto value) { return value * value; }, x), axes);
}

/// Runs a reduction that needs real numbers, or more range than 16 bits have, in a wider type.
Reduction widened(Array (*reduction)(Array, const Axes&)) {
  return [reduction](Array x, const Axes& axes) {
    return cast(
        reduction(cast(x, is_float(x.dtype()) ? working_type(x.dtype()) : DType::f64), axes),
        x.dtype());
  };
}

Array length(Array x, const Axes& axes) {
  return map([](auto sum) { return sqrt(sum); }, sum_of_squares(x, axes));
}

Array log_sum(Array x, const Axes& axes) {
  return map([](auto sum) { return log(sum); }, reduce(Kind::sum, x, axes));
}

Array log_sum_exp(Array x, const Axes& axes) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Array shift = map([=](auto most) { return where(abs(most) < kInfinity, most, 0); },
                          reduce(Kind::max, x, axes));
  const Array terms = map([](auto value, auto most) { return exp(value - most); }, x, shift);
  return log_sum(terms, axes) + shift;
}

Array keep_or_drop(const Context& node, Array reduced, const Axes& axes) {
  return node.flag("keepdims", true) ? reduced : squeeze(reduced, axes);
}

/// Each axis is split in two, of which one has its size and the other 1. The second ones are
/// reduced.
Array over_computed_axes(const Context& node, const Reduction& reduction, Array axes) {
  const Array x = node.input(0);
  const Array shape = sizes(node.builder(), x.shape());
  const auto part = [&](int flagged) {
    return map([=](auto flag, auto size) { return where(flag == flagged, size, 1); },
               axis_flags(axes, x.rank()), shape);
  };
  Axes seconds;
  for (int axis = 0; axis < x.rank(); ++axis) seconds.push_back(2 * axis + 1);
  const Array split = reshape(stack({part(0), part(1)}, 1), {2 * x.rank()});
  const Array reduced = squeeze(reduction(reshape(x, as_sizes(split)), seconds), seconds);
  if (node.flag("keepdims", true)) return reduced;
  return reshape(reduced, as_sizes(take(shape, other_axes(axes, x.rank()))));
}

auto over_given_axes(Reduction reduction) {
  return [reduction = std::move(reduction)](const Context& node) {
    const Array x = node.input(0);
    if (const auto axes = node.computed_integers(1))
      return over_computed_axes(node, reduction, *axes);
    Axes axes = resolve_axes(node.fixed_integers("axes", 1).value_or(Integers()), x.rank());
    if (axes.empty() && !node.flag("noop_with_empty_axes")) axes = axes_between(0, x.rank());
    std::ranges::sort(axes);
    return keep_or_drop(node, reduction(x, axes), axes);
  };
}

auto over_image(Kind kind) {
  return [kind](const Context& node) {
    const Array x = node.input(0);
    require_rank(x, 2, "the input");
    return reduce(kind, x, axes_between(2, x.rank()));
  };
}

auto position_of(Kind kind) {
  return [kind](const Context& node) {
    const Array x = node.input(0);
    const int axis = node.axis(x.rank(), 0);
    if (!node.flag("select_last_index")) return keep_or_drop(node, reduce(kind, x, {axis}), {axis});
    const Array from_end = reduce(kind, reversed(x, axis), {axis});
    const Array index = scalar(node.builder(), x.dim(axis) - 1) - from_end;
    return keep_or_drop(node, index, {axis});
  };
}

Array lp_normalization(const Context& node) {
  const Array x = node.input(0);
  const int64_t order = node.integer("p", 2);
  if (order != 1 && order != 2) invalid("'p' must be 1 or 2, but is {}", order);
  const Array norm = widened(order == 1 ? sum_of_sizes : length)(x, {node.axis(x.rank(), -1)});
  return map([](auto value, auto size) { return where(size == 0, 0, value / size); }, x, norm);
}

TENON_OPERATOR(kOnnx, "ReduceSum", 1, over_given_axes(plain(Kind::sum)));
TENON_OPERATOR(kOnnx, "ReduceMean", 1, over_given_axes(plain(Kind::mean)));
TENON_OPERATOR(kOnnx, "ReduceProd", 1, over_given_axes(plain(Kind::product)));
TENON_OPERATOR(kOnnx, "ReduceMax", 1, over_given_axes(plain(Kind::max)));
TENON_OPERATOR(kOnnx, "ReduceMin", 1, over_given_axes(plain(Kind::min)));
TENON_OPERATOR(kOnnx, "ReduceL1", 1, over_given_axes(sum_of_sizes));
TENON_OPERATOR(kOnnx, "ReduceL2", 1, over_given_axes(widened(length)));
TENON_OPERATOR(kOnnx, "ReduceSumSquare", 1, over_given_axes(sum_of_squares));
TENON_OPERATOR(kOnnx, "ReduceLogSum", 1, over_given_axes(widened(log_sum)));
TENON_OPERATOR(kOnnx, "ReduceLogSumExp", 1, over_given_axes(widened(log_sum_exp)));
TENON_OPERATOR(kOnnx, "GlobalAveragePool", 1, over_image(Kind::mean));
TENON_OPERATOR(kOnnx, "GlobalMaxPool", 1, over_image(Kind::max));
TENON_OPERATOR(kOnnx, "ArgMax", 1, position_of(Kind::argmax));
TENON_OPERATOR(kOnnx, "ArgMin", 1, position_of(Kind::argmin));
TENON_OPERATOR(kOnnx, "LpNormalization", 1, lp_normalization);

}  // namespace
}  // namespace tenon::ops
