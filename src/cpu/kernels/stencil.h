#pragma once

#include <cstdint>
#include <span>

namespace tenon::cpu {

/// One output row of a layer in which each channel, or each small group, stays to itself. Strides
/// count floats.
struct StencilCall {
  /// The window's rows that are not padding. Their first pixel and channel is `offset` further.
  std::span<const float* const> rows;
  int64_t offset = 0;
  int64_t input_width = 0;
  int64_t pixel_stride = 0;
  int64_t channels = 0;

  /// The window along the row.
  int64_t taps = 0;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad = 0;

  /// The channels of a group: a power of two, and at most a vector. More than one need a window of
  /// three taps, a stride of 1 or 2, and no dilation.
  int64_t group = 1;
  /// For a convolution: [row][channel of the group][tap][lanes] for each vector of channels,
  /// `weight_stride` apart, and a bias in whole vectors.
  const float* weights = nullptr;
  int64_t weight_stride = 0;
  const float* bias = nullptr;
  /// For an average: the sum at x is multiplied by `row_scale` and `column_scales[x]`.
  float row_scale = 1;
  const float* column_scales = nullptr;

  float* out = nullptr;
  int64_t width = 0;
  int64_t out_stride = 0;
  float low = 0;
  float high = 0;
};

struct StencilKernels {
  using Kernel = void (*)(const StencilCall&);

  Kernel convolve = nullptr;
  Kernel maximum = nullptr;
  Kernel average = nullptr;
};

const StencilKernels& stencil_kernels();

}  // namespace tenon::cpu
