#pragma once

#include <cstdint>
#include <limits>

#include "cpu/kernels/elements.h"
#include "cpu/kernels/program.h"

namespace tenon::cpu {

/// clamp(first * scales + shifts + second * second_scale, low, high) in one pass over matrices,
/// where integers count from their zero points. That dequantises, requantises sums, and adds
/// quantised tensors.
struct Rescaling {
  /// Float32, int32, or 8- or 16-bit integers.
  Encoding first;
  /// 8-bit integers, or float32 if there is no second term.
  Encoding second;
  float second_scale = 0;
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  /// Float32; or 8- or 16-bit integers, which round ties to even, saturate, and store NaN as 0.
  Encoding output;
};

/// `RescaleCall::scales` and `shifts` may be read this far beyond their last element.
inline constexpr int64_t kRescaleOverrun = 16;

struct RescaleCall {
  int64_t rows = 0;
  int64_t columns = 0;
  /// Their columns are contiguous.
  Operand first{};
  Operand second{};
  /// For each column, or one of each for all.
  const float* scales = nullptr;
  const float* shifts = nullptr;
  bool per_column = false;
  void* out = nullptr;
  int64_t out_stride = 0;
};

/// Copies pixels of 8-bit integers into the form that a dot kernel reads. Strides count elements.
struct CenterCall {
  const void* from = nullptr;
  Encoding encoding;
  int64_t pixels = 0;
  int64_t channels = 0;
  int64_t pixel_stride = 0;
  int64_t channel_stride = 1;
  void* to = nullptr;
  int64_t to_stride = 0;
};

struct RescaleKernels {
  void (*rescale)(const Rescaling&, const RescaleCall&) = nullptr;
  /// To int16, less the zero point.
  void (*to_shorts)(const CenterCall&) = nullptr;
  /// To uint8, which for int8 is 128 more.
  void (*to_unsigned)(const CenterCall&) = nullptr;
};

/// The kernels for the best instruction set that this CPU has.
const RescaleKernels& rescale_kernels();

}  // namespace tenon::cpu
