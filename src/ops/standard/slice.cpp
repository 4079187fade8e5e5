#include <algorithm>
#include <limits>
#include <numeric>

#include "ops/registry.h"
#include "ops/standard/computed_axes.h"

namespace tenon::ops {
namespace {

using Range = prim::Slice::Range;

/// Exporters write "to the end" as the largest int32 or int64, or nearly so.
constexpr int64_t kFar = std::numeric_limits<int32_t>::max() - 1;

/// Resolves an index that may count from the end, and clamps it to [low, size + high].
Dim position(const Dim& index, const Dim& size, int64_t low, int64_t high) {
  Dim last = size + high;
  if (index.is_constant()) {
    const int64_t value = index.value();
    if (!size.is_constant() && value >= kFar) return last;
    if (!size.is_constant() && value <= -kFar) return low;
    if (value < 0) return max(size + value, low);
    return value == 0 && high == 0 ? 0 : min(index, last);
  }
  if (index.is_non_negative()) return min(index, last);
  const Dim is_negative = 0 - max(min(index, 0), -1);
  return min(max(index + is_negative * size, low), last);
}

Range range_of(const Dim& size, const Dim& start, const Dim& end, int64_t step) {
  if (step == 0) invalid("a step is 0");
  // No axis is this long, so a longer step takes one element just the same, but might overflow.
  constexpr int64_t kLongestStep = int64_t{1} << 40;
  step = std::clamp(step, -kLongestStep, kLongestStep);
  if (step > 0) {
    const Dim first = position(start, size, 0, 0);
    const Dim stop = position(end, size, 0, 0);
    const Dim length = first == 0 || stop == size ? stop - first : max(stop - first, 0);
    return {first, ceil_divide(length, step), step};
  }
  const Dim first = min(position(start, size, 0, -1), size - 1);
  const Dim stop = position(end, size, -1, -1);
  return {max(first, 0), ceil_divide(max(first - stop, 0), -step), step};
}

/// A `Slice` has constant steps, so this one gathers. All three numbers are scalars.
Array gather_range(Array x, int axis, Array start, Array end, Array step) {
  const Array size = scalar(x.builder(), x.dim(axis));
  const auto resolve = [&](Array given, int lowest_backwards) {
    const auto clamped = [=](auto index, auto count, auto by) {
      const Traced from_start = where(index < 0, index + count, index);
      return where(by > 0, clamp(from_start, 0, count),
                   clamp(from_start, lowest_backwards, count - 1));
    };
    return map(clamped, given, size, step);
  };
  const auto count = [](auto from, auto to, auto by) {
    const Traced distance = where(by > 0, to - from, from - to);
    return where((distance > 0) & (by != 0), abs((distance - 1) / where(by == 0, 1, by)) + 1, 0);
  };
  const Array first = resolve(start, 0);
  const Array numbers =
      iota(x.builder(), map(count, first, resolve(end, -1), step).elements().front());
  const Array indices =
      map([](auto number, auto from, auto by) { return number * by + from; }, numbers, first, step);
  return take(assume(x, step.elements().front(), "a step is 0"), indices, axis);
}

Array computed_slice(const Context& node) {
  Builder& builder = node.builder();
  Array x = node.input(0);
  const Dim count = node.input(1).size();
  const auto given = [&](int index, Array fallback) {
    return reshape(cast(node.optional_input(index).value_or(fallback), DType::i64), {count});
  };
  const Array axes = given(3, iota(builder, count));
  const auto for_all_axes = [&](int index, const Dims& untouched) {
    return placed(sizes(builder, untouched), axes,
                  given(index, filled(builder, DType::i64, 1, {count})));
  };
  const Array starts = for_all_axes(1, Dims(x.rank(), 0));
  const Array ends = for_all_axes(2, x.shape());
  const Array steps = for_all_axes(4, Dims(x.rank(), 1));
  const std::optional<Dims> known = axes.constant() ? axes.known_elements() : std::nullopt;
  for (const int axis :
       known ? resolve_axes(to_shape(*known), x.rank()) : axes_between(0, x.rank())) {
    x = gather_range(x, axis, pick(starts, 0, axis), pick(ends, 0, axis), pick(steps, 0, axis));
  }
  return x;
}

Array lower_slice(const Context& node) {
  if (node.computed_integers(3) || node.computed_integers(4)) return computed_slice(node);
  const Array x = node.input(0);
  const Dims starts = node.dims("starts", 1);
  const Dims ends = node.dims("ends", 2);
  const size_t count = starts.size();
  const Axes leading = axes_between(0, static_cast<int>(count));
  const Axes axes = resolve_axes(
      node.fixed_integers("axes", 3).value_or(Integers(leading.begin(), leading.end())), x.rank());
  const Integers steps = node.fixed_integers("steps", 4).value_or(Integers(count, 1));
  if (ends.size() != count || axes.size() != count || steps.size() != count) {
    invalid("it has {} starts, {} ends, {} axes and {} steps", count, ends.size(), axes.size(),
            steps.size());
  }
  prim::Slice primitive{whole(x)};
  for (size_t i = 0; i < count; ++i) {
    primitive.ranges[axes[i]] = range_of(x.dim(axes[i]), starts[i], ends[i], steps[i]);
  }
  return emit(std::move(primitive), {x});
}

Dims split_sizes(const Context& node, const Dim& total) {
  const int parts = node.output_count();
  if (parts == 0 || node.integer("num_outputs", parts) != parts) {
    invalid("it has {} outputs, but 'num_outputs' is {}", parts, node.integer("num_outputs", 1));
  }
  Dims sizes = node.optional_dims("split", 1).value_or(Dims());
  if (sizes.empty()) {
    const Dim part = ceil_divide(total, parts);
    if (node.opset() < 18 && differ(part * parts, total)) {
      invalid("the size {} cannot be split into {} equal parts", total, parts);
    }
    sizes.assign(parts, part);
    sizes.back() = total - part * (parts - 1);
  }
  if (std::ssize(sizes) != parts) invalid("it has {} outputs for the sizes {}", parts, sizes);
  return sizes;
}

Arrays split(const Context& node) {
  const Array x = node.input(0);
  const int axis = node.axis(x.rank(), 0);
  const Dims sizes = split_sizes(node, x.dim(axis));
  const Dim total = std::accumulate(sizes.begin(), sizes.end(), Dim());
  if (differ(total, x.dim(axis))) invalid("the sizes {} do not add up to {}", sizes, x.dim(axis));
  // Where that cannot be told yet, the reshape checks it in each run. Otherwise it is dropped.
  Dims shape = x.shape();
  shape[axis] = total;
  const Array checked = reshape(x, std::move(shape));

  Arrays parts;
  Dim start = 0;
  for (const Dim& size : sizes) {
    parts.push_back(slice(checked, axis, {start, size}));
    start = start + size;
  }
  return parts;
}

TENON_OPERATOR(kOnnx, "Slice", 1, lower_slice);
TENON_OPERATOR(kOnnx, "Split", 2, split);
TENON_OPERATOR(kOnnx, "Concat", 4, [](const Context& node) {
  return emit(prim::Concat{node.axis(node.input(0).rank(), {})}, node.inputs());
});

}  // namespace
}  // namespace tenon::ops
