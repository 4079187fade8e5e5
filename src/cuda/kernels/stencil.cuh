#pragma once

#include "pointwise.cuh"
#include "windows.cuh"

namespace tenon::cuda {

/// How many taps of an output's window an average counts.
template <StencilAxis kAxis>
inline int counted_taps(const StencilSpan& span, int output) {
  int count = 0;
#pragma unroll
  for (int tap = 0; tap < kAxis.taps; ++tap) {
    const int position = output * kAxis.stride - span.pad + tap * kAxis.dilation;
    count += position >= span.counted_from && position < span.counted_to ? 1 : 0;
  }
  return count;
}

/// Depthwise convolution and pooling, straight from L1 into registers. Channels are contiguous in
/// the input, and aligned to the tile's. The sink's rows are [image, y, x].
template <StencilTile kTile, class T, class Output>
__forceinline__ void stencil(const Turn& turn, const StencilSizes& sizes, const T* input,
                             const float* weights, const float* bias, const Output& output) {
  constexpr StencilTile tile = kTile;
  constexpr int kCount = tile.channels;
  const uint32_t block = tile.backwards != 0 ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
  uint32_t rest = block * blockDim.x + threadIdx.x;
  const auto next = [&](uint32_t size) {
    const auto index = static_cast<int>(rest % size);
    rest /= size;
    return index;
  };
  const int channel = next(sizes.channels / kCount) * kCount;
  const int first_x = tile.x.first_output(next(tile.x.threads(sizes.x.output)));
  const int first_y = tile.y.first_output(next(tile.y.threads(sizes.y.output)));
  const auto image = static_cast<int>(rest);

  Windows<kTile> windows;
  windows.load_weights(weights + channel, sizes.channels, bias + channel);
  const int top = first_y * tile.y.stride - sizes.y.pad;
  const int left = first_x * tile.x.stride - sizes.x.pad;
  const T* corner =
      input + (static_cast<int64_t>(image) * sizes.image_stride +
               static_cast<int64_t>(top) * sizes.y.stride + left * sizes.x.stride + channel);
  turn.wait();
  if (image >= sizes.images) return;

  windows.compute(corner, {top, sizes.y.input, sizes.y.stride},
                  {left, sizes.x.input, sizes.x.stride});
  windows.for_each_output(first_y, first_x, [&](int y, int x, auto& values) {
    if constexpr (kTile.kind == StencilTile::kAverage) {
      const int count = counted_taps<kTile.y>(sizes.y, y) * counted_taps<kTile.x>(sizes.x, x);
#pragma unroll
      for (int i = 0; i < kCount; ++i) values[i] /= static_cast<float>(::max(count, 1));
    }
    if (y < sizes.y.output && x < sizes.x.output) {
      output.store((image * sizes.y.output + y) * sizes.x.output + x, channel, values);
    }
  });
}

}  // namespace tenon::cuda
