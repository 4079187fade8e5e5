#include "cpu/plan/lines.h"

#include <algorithm>

namespace tenon::cpu {
namespace {

int64_t size_of_axes(const Shape& shape, Interval axes) {
  return element_count(std::span(shape).subspan(axes.begin, axes.size()));
}

}  // namespace

std::vector<Interval> axis_ranges(const Shape& shape, std::span<const int> axes) {
  std::vector<Interval> ranges;
  for (const int axis : axes) {
    if (ranges.empty() || size_of_axes(shape, {ranges.back().end, axis}) > 1) {
      ranges.push_back({axis, axis});
    }
    ranges.back().end = axis + 1;
  }
  return ranges;
}

Lines::Lines(const Shape& shape, Interval axes)
    : outer(size_of_axes(shape, {0, axes.begin})),
      length(size_of_axes(shape, axes)),
      inner(size_of_axes(shape, {axes.end, std::ssize(shape)})),
      layout(shape.back() == (inner > 1 ? inner : length) ? Layout::rows : Layout::dense) {}

View Lines::arrange(const View& view) const {
  return reshaped(view, {outer, view.size() / (outer * inner), inner}).value();
}

ShortRows::ShortRows(int64_t length) : length_(length) {
  // A quarter of the smallest L1 cache, in whole strips of the widest vectors.
  constexpr int64_t kFloats = 2048;
  constexpr int64_t kStrip = 64;
  block_ = std::max(kStrip, round_down(kFloats / length, kStrip));
}

void ShortRows::to_columns(const float* rows, int64_t stride, int64_t count, float* columns) const {
  kernels_.copy(
      {.from = rows, .to = columns, .rows = {length_, 1, block_}, .columns = {count, stride, 1}});
}

void ShortRows::to_rows(const float* columns, int64_t count, float* rows, int64_t stride) const {
  kernels_.copy(
      {.from = columns, .to = rows, .rows = {count, 1, stride}, .columns = {length_, block_, 1}});
}

}  // namespace tenon::cpu
