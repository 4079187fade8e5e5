#pragma once

#include <cstdint>

namespace tenon::cpu {

/// The softmax of each row or each column of a matrix. `out` may be `input`.
struct SoftmaxCall {
  int64_t rows = 0;
  int64_t columns = 0;
  const float* input = nullptr;
  int64_t input_stride = 0;
  float* out = nullptr;
  int64_t out_stride = 0;
  bool log = false;
};

/// Attention's softmax of scale * scores + mask, in place and without its division, which is
/// cheaper after the product with the values.
struct ScoresCall {
  int64_t rows = 0;
  int64_t columns = 0;
  /// Rows are padded to whole vectors; the padding is read and overwritten.
  float* scores = nullptr;
  int64_t scores_stride = 0;
  float scale = 1;
  /// Optional: [rows][columns].
  const float* mask = nullptr;
  int64_t mask_stride = 0;
  /// Receives the sum of each row.
  float* sums = nullptr;
};

/// Divides each row by its sum. `out` must not overlap `input`.
struct DivideCall {
  int64_t rows = 0;
  int64_t columns = 0;
  const float* input = nullptr;
  int64_t input_stride = 0;
  const float* sums = nullptr;
  float* out = nullptr;
  int64_t out_stride = 0;
};

struct SoftmaxKernels {
  void (*each_row)(const SoftmaxCall&) = nullptr;
  void (*each_column)(const SoftmaxCall&) = nullptr;
  void (*exponentiate_scores)(const ScoresCall&) = nullptr;
  void (*divide_rows)(const DivideCall&) = nullptr;
};

/// The kernels for the best instruction set that this CPU has.
const SoftmaxKernels& softmax_kernels();

}  // namespace tenon::cpu
