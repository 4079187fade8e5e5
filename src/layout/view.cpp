#include "layout/view.h"

#include <algorithm>

namespace tenon {

bool satisfies(const View& view, Layout layout) {
  if (layout == Layout::any || view.size() <= 1) return true;
  const int64_t columns = view.shape.back();
  if (columns > 1 && view.strides.back() != 1) return false;
  if (layout == Layout::unit_inner) return true;

  // From the inside, each axis must step over all the rows within it.
  const int64_t between_rows = row_stride(view);
  int64_t rows = 1;
  for (int axis = view.rank() - 2; axis >= 0; --axis) {
    if (view.shape[axis] != 1 && view.strides[axis] != rows * between_rows) return false;
    rows *= view.shape[axis];
  }
  return layout == Layout::rows ? between_rows >= columns : between_rows == columns;
}

int64_t row_stride(const View& view) {
  for (int axis = view.rank() - 2; axis >= 0; --axis) {
    if (view.shape[axis] != 1) return view.strides[axis];
  }
  return view.rank() == 0 ? 1 : view.shape.back();
}

std::optional<View> reshaped(const View& view, const Shape& shape) {
  View result{view.buffer, view.offset, view.dtype, shape, dense_strides(shape)};
  if (view.size() == 0) return result;

  // Each new axis must lie within one run of elements that are evenly spaced.
  View runs = view;
  coalesce({&runs, 1});
  int run = runs.rank() - 1;
  int64_t left = runs.shape[run];
  int64_t stride = runs.strides[run];
  for (int axis = result.rank() - 1; axis >= 0; --axis) {
    if (left == 1 && shape[axis] != 1) {
      --run;
      left = runs.shape[run];
      stride = runs.strides[run];
    }
    if (left % shape[axis] != 0) return std::nullopt;
    result.strides[axis] = stride;
    left /= shape[axis];
    stride *= shape[axis];
  }
  return result;
}

View transposed(const View& view, std::span<const int> order) {
  View result = view;
  for (int axis = 0; axis < view.rank(); ++axis) {
    result.shape[axis] = view.shape[order[axis]];
    result.strides[axis] = view.strides[order[axis]];
  }
  return result;
}

View sliced(const View& view, int axis, int64_t start, int64_t count, int64_t step) {
  View result = view;
  result.offset += start * view.strides[axis];
  result.shape[axis] = count;
  if (count > 1) result.strides[axis] *= step;
  return result;
}

View broadcast(const View& view, const Shape& shape) {
  View result = view;
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.shape[axis] != shape[axis]) result.strides[axis] = 0;
  }
  result.shape = shape;
  return result;
}

void coalesce(std::span<View> views) {
  const Shape shape = views[0].shape;
  size_t kept = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    const bool merges = kept > 0 && std::ranges::all_of(views, [&](const View& view) {
                          return view.strides[kept - 1] == view.strides[axis] * shape[axis];
                        });
    if (!merges) ++kept;
    for (View& view : views) {
      view.shape[kept - 1] = merges ? view.shape[kept - 1] * shape[axis] : shape[axis];
      view.strides[kept - 1] = view.strides[axis];
    }
  }
  for (View& view : views) {
    view.shape.resize(kept);
    view.strides.resize(kept);
    if (kept == 0) view.shape = view.strides = {1};
  }
}

int64_t offset_of(const View& view, int axes, int64_t index) {
  int64_t offset = 0;
  for (int axis = axes - 1; axis >= 0 && index > 0; --axis) {
    offset += index % view.shape[axis] * view.strides[axis];
    index /= view.shape[axis];
  }
  return offset;
}

}  // namespace tenon
