#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace tenon::cpu {

/// (x - mean) / deviation, as (x - center) * factor + shift. The shift holds the bits of a large
/// mean that one float cannot.
struct Standardizer {
  float center;
  float factor;
  float shift;

  Standardizer(double mean, double variance, float epsilon)
      : center(static_cast<float>(mean)),
        factor(1 / std::sqrt(static_cast<float>(std::max(variance, 0.0)) + epsilon)),
        shift(static_cast<float>(center - mean) * factor) {}
};

struct NormalizeCall {
  int64_t rows = 0;
  int64_t columns = 0;
  const float* input = nullptr;
  int64_t input_stride = 0;
  /// It must not overlap `input`.
  float* out = nullptr;
  int64_t out_stride = 0;
};

/// Adds, for each column, the sum of x - pivot to `sums` and that of its square to `squares`. With
/// doubles and a pivot from among the data, one pass gives the variance whatever the mean.
struct MomentsCall {
  int64_t rows = 0;
  int64_t columns = 0;
  const float* input = nullptr;
  int64_t input_stride = 0;
  const float* pivots = nullptr;
  double* sums = nullptr;
  double* squares = nullptr;
};

struct NormalizeKernels {
  void (*each_row)(const NormalizeCall&, float epsilon) = nullptr;
  void (*column_moments)(const MomentsCall&) = nullptr;
  /// `standardizers` is [3][columns]: the centers, the factors and the shifts.
  void (*each_column)(const NormalizeCall&, const float* standardizers) = nullptr;
};

/// The kernels for the best instruction set that this CPU has.
const NormalizeKernels& normalize_kernels();

}  // namespace tenon::cpu
