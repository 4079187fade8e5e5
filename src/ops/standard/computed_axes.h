#pragma once

#include "ops/context.h"

/// Axes that a run computes. Their number is fixed, so all ranks are still known at load.
namespace tenon::ops {

/// As `Array::elements`, for sizes: a run refuses a negative one, so each is a single symbol.
Dims as_sizes(Array list);

/// The list `base`, with `values` at `axes`. A run refuses an axis that is out of range.
Array placed(Array base, Array axes, Array values);
/// int64 [rank]: 1 at `axes`, and 0 elsewhere.
Array axis_flags(Array axes, int rank);
/// int64 [rank - the number of `axes`]: those that are left, in order.
Array other_axes(Array axes, int rank);

/// An axis of a tensor, seen as the middle one of three.
struct AroundAxis {
  /// [all before, the axis, all after]
  Array view;
  /// The tensor's shape, for another size of the axis.
  std::function<Dims(const Dim& size)> shape_with;
};

/// `axis` has one element, and counts among the first `rank` axes of `x`, or from their end.
AroundAxis around_axis(Array x, Array axis, int rank);

}  // namespace tenon::ops
