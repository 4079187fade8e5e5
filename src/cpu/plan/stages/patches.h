#pragma once

#include "cpu/kernels/dot.h"
#include "cpu/plan/stages/stages.h"

namespace tenon::cpu {

/// A dense float convolution that needs no pack: the weights, as the graph has them, are the rows
/// of a product whose panel is the windows of a few pixels. It is slower than `direct_stage`, and
/// serves where a fast form must give way for part of an image.
class PatchProduct {
 public:
  PatchProduct(const Layer& layer, Filter filter);

  int64_t scratch_bytes() const;

  /// Computes some channels of some pixels of row `y`. `out` is the first of them, and `pixel` its
  /// number in the batch.
  void run(const Frame& frame, const Image& in, int64_t y, Interval columns, Interval channels,
           const AddAndClamp& finish, int64_t pixel, float* out, int64_t out_stride) const;

 private:
  void gather(const Image& in, int64_t y, Interval columns, float* panel) const;

  Extent input_;
  Sliding vertical_;
  Sliding horizontal_;
  Filter filter_;
  DotKernels kernels_ = dot_kernels();
  int64_t width_ = int64_t{kernels_.best_vectors} * kernels_.lanes;
  int64_t depth_ = filter_.strides[0];
};

}  // namespace tenon::cpu
