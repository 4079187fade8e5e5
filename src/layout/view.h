#pragma once

#include <optional>
#include <span>

#include "base/shape.h"

namespace tenon {

/// A position in a plan's list of buffers.
using BufferId = int;

/// Where a tensor's elements lie. Offset and strides count elements; strides may be 0 or negative.
struct View {
  BufferId buffer = -1;
  int64_t offset = 0;
  DType dtype = DType::f32;
  Shape shape;
  Shape strides;

  int rank() const { return static_cast<int>(shape.size()); }
  int64_t size() const { return element_count(shape); }
  int64_t bytes() const { return size() * static_cast<int64_t>(size_of(dtype)); }
  bool operator==(const View&) const = default;
};

/// What a kernel asks of a view. Each includes those before it.
enum class Layout : uint8_t {
  any,
  unit_inner,  // the last axis is contiguous
  rows,        // and the other axes merge into one, whose stride is `row_stride`
  dense,
};

bool satisfies(const View& view, Layout layout);

/// The distance between rows of a view that satisfies `Layout::rows`.
int64_t row_stride(const View& view);

/// The same elements under another shape, if strides can express that.
std::optional<View> reshaped(const View& view, const Shape& shape);
View transposed(const View& view, std::span<const int> order);
View sliced(const View& view, int axis, int64_t start, int64_t count, int64_t step = 1);
/// Dimensions of 1 are repeated with a stride of 0. The ranks must be equal.
View broadcast(const View& view, const Shape& shape);

/// Drops dimensions of 1, and merges neighbouring axes wherever all of the views, which have one
/// shape, allow it. At least one axis remains.
void coalesce(std::span<View> views);

/// The offset of element `index`, counted row-major over the first `axes` axes, from the view's
/// start.
int64_t offset_of(const View& view, int axes, int64_t index);

}  // namespace tenon
