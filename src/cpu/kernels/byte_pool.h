#pragma once

#include <cstdint>
#include <span>

namespace tenon::cpu {

/// One output row of a maximum over windows of uint8 or int8. Strides count elements.
struct BytePoolCall {
  /// The window's rows that are not padding.
  std::span<const uint8_t* const> rows;
  bool is_signed = false;
  int64_t input_width = 0;
  int64_t pixel_stride = 0;
  int64_t channels = 0;

  /// The window along the row.
  int64_t taps = 0;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad = 0;

  uint8_t* out = nullptr;
  int64_t width = 0;
  int64_t out_stride = 0;
};

using BytePoolKernel = void (*)(const BytePoolCall&);

BytePoolKernel byte_pool_kernel();

}  // namespace tenon::cpu
