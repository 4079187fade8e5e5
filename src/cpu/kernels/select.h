#pragma once

#include <cstdint>

namespace tenon::cpu {

/// Finds where each column of a matrix has its first NaN, or else the first of its greatest or
/// least elements. There are fewer than 2^31 rows.
struct PositionCall {
  int64_t rows = 0;
  int64_t columns = 0;
  const float* input = nullptr;
  int64_t input_stride = 0;
  int64_t* out = nullptr;
};

struct SelectKernels {
  void (*greatest_of_columns)(const PositionCall&) = nullptr;
  void (*least_of_columns)(const PositionCall&) = nullptr;

  /// The first position in [begin, end) whose element is NaN or compares so with `bar`; else `end`.
  /// Everything is above and below a bar that is NaN, and nothing equals it.
  using Find = int64_t (*)(const float* row, int64_t begin, int64_t end, float bar);
  Find find_equal = nullptr;
  Find find_above = nullptr;
  Find find_below = nullptr;
};

/// The kernels for the best instruction set that this CPU has.
const SelectKernels& select_kernels();

}  // namespace tenon::cpu
