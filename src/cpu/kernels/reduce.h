#pragma once

#include <cstdint>

namespace tenon::cpu {

/// Reduces each row or each column of a matrix, and multiplies the results by `scale`. A NaN wins
/// every maximum and minimum.
struct ReduceCall {
  int64_t rows = 0;
  int64_t columns = 0;
  const float* input = nullptr;
  int64_t input_stride = 0;
  float* out = nullptr;
  /// Between the results of rows. Those of columns are contiguous.
  int64_t out_stride = 1;
  float scale = 1;
};

struct ReduceKernels {
  struct Operation {
    void (*each_row)(const ReduceCall&) = nullptr;
    void (*each_column)(const ReduceCall&) = nullptr;
  };
  Operation sum;
  Operation max;
  Operation min;
};

/// The kernels for the best instruction set that this CPU has.
const ReduceKernels& reduce_kernels();

}  // namespace tenon::cpu
