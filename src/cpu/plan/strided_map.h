#pragma once

#include "base/arithmetic.h"
#include "cpu/kernels/copy.h"
#include "cpu/plan/dense_map.h"
#include "layout/view.h"

namespace tenon::cpu {

/// A `DenseMap` on views with any strides. Elements are numbered as the output's axes lie in
/// memory.
class StridedMap {
 public:
  /// The views, of which the output is the last, have one shape. At most `kMaxInputs` are inputs.
  StridedMap(DenseMap map, std::vector<View> views);

  int64_t size() const { return views_.back().size(); }
  double cycles() const { return map_.cycles * static_cast<double>(size()); }

  /// The pointers are to the views' first elements. The output may lie exactly on an input.
  void run(const void* const* inputs, void* out, Interval elements) const;

 private:
  /// Part of a row, or whole rows that are evenly spaced.
  struct Piece {
    int64_t row;
    int64_t column;
    int64_t rows;
    int64_t columns;
  };

  Piece piece_at(int64_t element, int64_t most) const;
  void run_piece(const void* const* inputs, void* out, const Piece& piece, bool stream) const;
  void run_streamed(std::span<const void*> inputs, std::byte* out, int64_t count) const;

  DenseMap map_;
  /// Merged as far as possible, with at least two axes.
  std::vector<View> views_;
  std::vector<int64_t> element_bytes_;
  /// True if all rows are contiguous and long enough to be mapped where they lie.
  bool direct_;
  CopyKernels copies_ = copy_kernels();
};

}  // namespace tenon::cpu
