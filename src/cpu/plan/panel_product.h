#pragma once

#include "cpu/kernels/copy.h"
#include "cpu/kernels/dot.h"
#include "cpu/plan/partition.h"
#include "cpu/plan/step.h"

namespace tenon::cpu {

/// A float view [batch..., rows, columns] as a list of matrices.
struct Matrices {
  View view;

  /// Broadcasts `operand`, which may lack the batch axes, to those of `result`. A stride along a
  /// dimension of 1 becomes 0.
  Matrices(View operand, const Shape& result);

  int64_t count() const { return view.size() / (rows() * columns()); }
  int64_t rows() const { return view.shape[view.rank() - 2]; }
  int64_t columns() const { return view.shape.back(); }
  int64_t row_stride() const { return view.strides[view.rank() - 2]; }
  int64_t column_stride() const { return view.strides.back(); }
  float* at(const Frame& frame, int64_t matrix) const {
    return frame.at<float>(view) + offset_of(view, view.rank() - 2, matrix);
  }
};

/// Products with a float matrix that is known only at run time, and so is packed by the task that
/// needs it.
class PanelProduct {
 public:
  int64_t tile_rows() const { return dot_.tile_rows; }
  int64_t panel_width() const { return int64_t{dot_.best_vectors} * dot_.lanes; }
  /// Rounds up to whole vectors. A packed matrix has `depth` times this many floats.
  int64_t padded(int64_t columns) const { return round_up(columns, dot_.lanes); }
  double cycles(int64_t rows, int64_t depth, int64_t columns) const;

  /// Shares the rows of `products` products between tasks so that packing stays a small part of
  /// each.
  Partition partition(const Machine& machine, int64_t products, int64_t rows, double cycles) const;

  struct Matrix {
    const float* data = nullptr;
    int64_t depth = 0;
    int64_t columns = 0;
    int64_t depth_stride = 0;
    int64_t column_stride = 0;
  };
  /// The padding is set to 0. A bias is packed as a matrix of depth 1.
  void pack(const Matrix& matrix, float* packed) const;

  /// Runs a call whose `weights` and `bias` are packed, for any number of columns.
  void multiply(const DotCall& call) const;

 private:
  DotKernels dot_ = dot_kernels();
  CopyKernels copy_ = copy_kernels();
};

}  // namespace tenon::cpu
