#pragma once

#include <cstdint>

namespace tenon::cpu {

/// Copies a box of three axes between memory that does not overlap. It is fastest if the columns
/// are contiguous in `to`, and either they or the rows are contiguous in `from`.
struct CopyCall {
  /// Strides count elements, and may be 0 or negative.
  struct Axis {
    int64_t count = 1;
    int64_t from_stride = 0;
    int64_t to_stride = 0;
  };

  const void* from = nullptr;
  void* to = nullptr;
  /// 1, 2, 4 or 8.
  int64_t element_bytes = sizeof(float);
  Axis planes;
  Axis rows;
  Axis columns;
};

struct CopyKernels {
  void (*copy)(const CopyCall&) = nullptr;
};

/// The kernels for the best instruction set that this CPU has.
const CopyKernels& copy_kernels();

}  // namespace tenon::cpu
