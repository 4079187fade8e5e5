#pragma once

#include <array>
#include <cstdint>

#include "tenon/dtype.h"

namespace tenon::cpu {

/// How numbers are stored: as float16 or bfloat16, or as 8- or 16-bit integers that count from
/// `zero_point`.
struct Encoding {
  DType dtype = DType::f32;
  int32_t zero_point = 0;
};

/// Where a kernel's results go. They may lie on its input, if the elements have one size.
struct Results {
  void* data = nullptr;
  int64_t count = 0;
  /// Lets them go straight to memory, without its being read first. `data` must then start a cache
  /// line, and `count` be a multiple of `kStreamedGroup`. Other threads may not see them until
  /// `hwy::FlushStream`.
  bool stream = false;
};

inline constexpr int64_t kStreamedGroup = 64;

/// An entry for each value of an unsigned index.
struct Table {
  /// 1 or 2.
  int64_t index_bytes = 1;
  /// 1, 2, 4 or 8.
  int64_t entry_bytes = 1;
  const void* entries = nullptr;
};

/// The entries that a shuffle of bytes can choose from on every target that has one.
inline constexpr int kShuffled = 16;
using ShuffledBytes = std::array<uint8_t, kShuffled>;

/// clamp(x * (x < 0 ? left_slope : right_slope) + offset, low, high), which many activations are.
/// For integers the bounds must lie within the type's.
struct Ramp {
  float left_slope = 1;
  float right_slope = 1;
  float offset = 0;
  float low = 0;
  float high = 0;
};

/// From int16 to int16, by a polynomial for each of sixteen pieces. The input is clamped, its top
/// bits name the piece, and the others give a t from -1/2 to 1/2. The result is
/// c0 + t (c1 + t/2 (c2 + t/2 (c3 + ...))), in which halving t damps the rounding of each product.
struct Spline {
  static constexpr int kTerms = 6;
  static constexpr int kPieceBits = 12;

  int16_t low = INT16_MIN;
  int16_t high = INT16_MAX;
  /// Of each coefficient, by piece.
  std::array<ShuffledBytes, kTerms> low_bytes{};
  std::array<ShuffledBytes, kTerms> high_bytes{};
};

/// Kernels on dense arrays of narrow elements.
struct ElementKernels {
  void (*decode)(Encoding, const void* from, float* to, int64_t count) = nullptr;
  /// Rounds to nearest, with ties to even. Integers saturate, and take NaN as their zero point.
  /// Float32 is copied.
  void (*encode)(Encoding, const float* from, Results) = nullptr;
  void (*look_up)(Table, const void* indices, Results) = nullptr;
  /// From float16, bfloat16 or int16 to the same type, in one pass.
  void (*ramp)(Ramp, DType, const void* from, Results) = nullptr;
  /// Null where `look_up` is faster.
  void (*spline)(const Spline&, const void* from, Results) = nullptr;
};

/// The kernels for the best instruction set that this CPU has.
const ElementKernels& element_kernels();

}  // namespace tenon::cpu
