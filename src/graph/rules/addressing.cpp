// Primitives that move elements to places that their attributes decide.

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/fail.h"
#include "graph/rules/rules.h"

namespace tenon::rules {
namespace {

/// The type of an input whose axes kept their places, and were changed only if their sizes were.
Type resized(const Type& input, Dims shape) {
  std::optional<int> axis = quantized_axis(input);
  if (axis && shape[*axis] != input.shape[*axis]) axis.reset();
  return rearranged(input, std::move(shape), axis);
}

/// The axis of `to` that has the same elements as `axis` of `from`.
std::optional<int> find_axis(const Dims& from, int axis, const Dims& to) {
  const Dim wanted = product({from.begin(), from.begin() + axis});
  Dim before = 1;
  for (int candidate = 0; candidate < std::ssize(to); ++candidate) {
    if (before == wanted && to[candidate] == from[axis]) return candidate;
    before = before * to[candidate];
  }
  return std::nullopt;
}

void check_range(const prim::Slice::Range& range, const Dim& size) {
  if (range.step == 0) invalid("the step of a slice must not be 0");
  if (!range.start.is_constant() || !range.count.is_constant() || !size.is_constant()) return;
  if (range.count.value() <= 0) return;
  const int64_t first = range.start.value();
  const int64_t last = (range.start + (range.count - 1) * range.step).value();
  if (std::min(first, last) < 0 || std::max(first, last) >= size.value()) {
    invalid("a slice from {} to {} leaves an axis of size {}", first, last, size);
  }
}

Quantization sliced(const Quantization& whole, const prim::Slice::Range& range) {
  check_range(range, std::ssize(whole.scales));
  Quantization part{.axis = whole.axis};
  for (int64_t i = 0; i < range.count.value(); ++i) {
    const int64_t index = range.start.value() + i * range.step;
    part.scales.push_back(whole.scales[index]);
    part.zero_points.push_back(whole.zero_points[index]);
  }
  return part;
}

}  // namespace

Type rule(const prim::Reshape& reshape, Inputs inputs) {
  check_count(inputs, 1, 1);
  const Type& input = *inputs[0];
  if (const Dim count = product(input.shape); differ(count, product(reshape.shape))) {
    invalid("the input {} has {} elements but the new shape {} holds {}", input.shape, count,
            reshape.shape, product(reshape.shape));
  }
  std::optional<int> axis = quantized_axis(input);
  if (axis) axis = find_axis(input.shape, *axis, reshape.shape);
  return rearranged(input, reshape.shape, axis);
}

Type rule(const prim::Transpose& transpose, Inputs inputs) {
  check_count(inputs, 1, 1);
  const Type& input = *inputs[0];
  check_rank(input, transpose.order.size(), "the input");
  Dims shape(input.shape.size());
  std::optional<int> moved;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const int source = transpose.order[axis];
    if (source < 0 || source >= input.rank() || std::ranges::count(transpose.order, source) != 1) {
      invalid("the order {} must name each axis once", transpose.order);
    }
    shape[axis] = input.shape[source];
    if (quantized_axis(input) == source) moved = axis;
  }
  return rearranged(input, std::move(shape), moved);
}

Type rule(const prim::Slice& slice, Inputs inputs) {
  check_count(inputs, 1, 1);
  Type type = *inputs[0];
  check_rank(type, slice.ranges.size(), "the input");
  for (size_t axis = 0; axis < slice.ranges.size(); ++axis) {
    check_range(slice.ranges[axis], type.shape[axis]);
    type.shape[axis] = slice.ranges[axis].count;
  }
  if (type.quantization && type.quantization->axis) {
    type.quantization = sliced(*type.quantization, slice.ranges[*type.quantization->axis]);
  }
  return type;
}

Type rule(const prim::Broadcast& broadcast, Inputs inputs) {
  check_count(inputs, 1, 1);
  const Type& input = *inputs[0];
  if (!std::ranges::equal(input.shape, broadcast.shape, may_broadcast_to)) {
    invalid("the input {} does not broadcast to {}", input.shape, broadcast.shape);
  }
  return resized(input, broadcast.shape);
}

Type rule(const prim::Annotate& annotate, Inputs inputs) {
  check_count(inputs, 1, 1);
  return {inputs[0]->dtype, inputs[0]->shape, annotate.quantization};
}

Type rule(const prim::BitCast& cast, Inputs inputs) {
  check_count(inputs, 1, 1);
  const DType from = inputs[0]->dtype;
  if (size_of(from) != size_of(cast.dtype) || from == DType::boolean ||
      cast.dtype == DType::boolean) {
    invalid("the bits of {} cannot be read as {}", name_of(from), name_of(cast.dtype));
  }
  return {cast.dtype, inputs[0]->shape};
}

Type rule(const prim::Concat& concat, Inputs inputs) {
  check_count(inputs, 1, std::numeric_limits<size_t>::max());
  const Type& first = *inputs[0];
  check_axis(concat.axis, first);
  Dims shape = first.shape;
  for (const Type* input : inputs.subspan(1)) {
    check_dtype(*input, first.dtype, "every input");
    check_rank(*input, shape.size(), "the input");
    if (input->quantization != first.quantization) {
      unsupported("the inputs are quantised differently; requantise them first");
    }
    for (int axis = 0; axis < first.rank(); ++axis) {
      const Dim& dim = input->shape[axis];
      if (axis != concat.axis && differ(shape[axis], dim)) {
        invalid("the inputs {} and {} are joined along axis {}, so they must agree along axis {}",
                first.shape, input->shape, concat.axis, axis);
      }
      shape[axis] = axis == concat.axis ? shape[axis] + dim : better_of(shape[axis], dim);
    }
  }
  return resized(first, std::move(shape));
}

Type rule(const prim::Pad& pad, Inputs inputs) {
  check_count(inputs, 2, 2);
  const Type& input = *inputs[0];
  check_dtype(*inputs[1], input.dtype, "the fill value");
  check_one_element(*inputs[1], "the fill value");
  check_rank(input, pad.before.size(), "the input");
  check_rank(input, pad.after.size(), "the input");
  Dims shape = input.shape;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (is_negative(pad.before[axis]) || is_negative(pad.after[axis])) {
      invalid("the pads {} and {} must not be negative", pad.before, pad.after);
    }
    shape[axis] = shape[axis] + pad.before[axis] + pad.after[axis];
    if (pad.mode != prim::Pad::Mode::constant && input.shape[axis] == 0 && differ(shape[axis], 0)) {
      invalid("axis {} of the input {} has no elements to pad with", axis, input.shape);
    }
  }
  return resized(input, std::move(shape));
}

Type rule(const prim::Resize& resize, Inputs inputs) {
  check_count(inputs, 1, 1);
  const Type& input = *inputs[0];
  check_rank(input, resize.axes.size(), "the input");
  Dims shape = input.shape;
  std::optional<int> kept;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const std::optional<prim::Resize::Axis>& settings = resize.axes[axis];
    if (!settings) {
      if (quantized_axis(input) == axis) kept = axis;
      continue;
    }
    // Kernels take a denormal number for zero.
    if (const std::optional<float> scale = settings->scale;
        scale && !(std::isnormal(*scale) && *scale > 0)) {
      invalid("the scale of axis {} must be positive and at least 1.2e-38, not {}", axis, *scale);
    }
    if (settings->computed && settings->computed->size() != 3) {
      invalid("axis {} needs 3 computed numbers, not {}", axis, *settings->computed);
    }
    if (shape[axis] == 0 && differ(settings->size, 0)) {
      invalid("axis {} of the input {} has no elements to resize", axis, input.shape);
    }
    shape[axis] = settings->size;
  }
  return rearranged(input, std::move(shape), kept);
}

}  // namespace tenon::rules
