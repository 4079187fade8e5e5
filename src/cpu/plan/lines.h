#pragma once

#include <span>
#include <vector>

#include "base/arithmetic.h"
#include "cpu/kernels/copy.h"
#include "layout/view.h"

namespace tenon::cpu {

/// Sorted axes as ranges of neighbours. An axis of size 1 does not part two ranges.
std::vector<Interval> axis_ranges(const Shape& shape, std::span<const int> axes);

/// A tensor seen as [outer, length, inner], for work on the lines along its middle. With an `inner`
/// of 1 those are the rows of one matrix; else they are the columns of `outer` matrices.
struct Lines {
  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;
  /// The least that lets a view be arranged so, with a stride of 1 within the matrices' rows.
  Layout layout = Layout::dense;

  Lines(const Shape& shape, Interval axes);

  /// A view that satisfies `layout`, with three axes. The lines may have been reduced.
  View arrange(const View& view) const;
};

/// Rows that are too short to fill vectors are best turned into columns, a block at a time.
class ShortRows {
 public:
  explicit ShortRows(int64_t length);

  /// The most rows in a block, and the stride of the transposed block.
  int64_t block() const { return block_; }
  int64_t bytes() const { return block_ * length_ * static_cast<int64_t>(sizeof(float)); }

  void to_columns(const float* rows, int64_t stride, int64_t count, float* columns) const;
  void to_rows(const float* columns, int64_t count, float* rows, int64_t stride) const;

 private:
  int64_t length_;
  int64_t block_;
  CopyKernels kernels_ = copy_kernels();
};

}  // namespace tenon::cpu
