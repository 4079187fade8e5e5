#pragma once

#include <cstdint>

#include "tenon/dtype.h"

namespace tenon::cpu {

/// How numbers are stored: as float16 or bfloat16, or as 8- or 16-bit integers that count from
/// `zero_point`.
struct Encoding {
  DType dtype = DType::f32;
  int32_t zero_point = 0;
};

/// out[i] = table[indices[i]]. The table has an entry for each value of an unsigned index.
struct LookUpCall {
  /// 1 or 2.
  int64_t index_bytes = 1;
  /// 1, 2, 4 or 8.
  int64_t entry_bytes = 1;
  const void* table = nullptr;
  const void* indices = nullptr;
  /// It may be `indices`, if the two have one size.
  void* out = nullptr;
  int64_t count = 0;
};

/// Kernels on dense arrays of narrow elements.
struct ElementKernels {
  void (*decode)(Encoding, const void* from, float* to, int64_t count) = nullptr;
  /// Rounds to nearest, with ties to even. Integers saturate, and take NaN as their zero point.
  void (*encode)(Encoding, const float* from, void* to, int64_t count) = nullptr;
  void (*look_up)(const LookUpCall&) = nullptr;
  /// Copies whole, aligned cache lines straight to memory, without reading what was there. Other
  /// threads may not see them until `hwy::FlushStream`.
  void (*stream)(const void* from, void* to, int64_t bytes) = nullptr;
};

/// The kernels for the best instruction set that this CPU has.
const ElementKernels& element_kernels();

}  // namespace tenon::cpu
