#pragma once

#include "pointwise.cuh"
#include "stencil_sizes.h"

namespace tenon::cuda {

/// The windows of a few neighbouring outputs, in a few channels.
template <StencilTile kTile>
struct Windows {
  static constexpr int kCount = kTile.channels;
  static constexpr int kRows = kTile.y.outputs;
  static constexpr int kColumns = kTile.x.outputs;
  static constexpr int kTaps = kTile.y.taps * kTile.x.taps;
  static constexpr int kInputRows = kTile.y.inputs();
  static constexpr int kInputColumns = kTile.x.inputs();
  static constexpr bool kWeighted = kTile.kind == StencilTile::kWeighted;
  using Values = Vector<float, kCount>;

  Values weights[kTaps];
  Values bias;
  Values sums[kRows][kColumns];

  static float padding() { return kTile.kind == StencilTile::kMaximum ? math::lowest<float>() : 0; }

  /// `from` has a row for each tap.
  __forceinline__ void load_weights(const float* from, int row_stride, const float* biases) {
    if constexpr (kWeighted) {
#pragma unroll
      for (int tap = 0; tap < kTaps; ++tap) {
        weights[tap] = *reinterpret_cast<const Values*>(from + tap * row_stride);
      }
      bias = *reinterpret_cast<const Values*>(biases);
    }
  }

  /// `load(row, column)` gives the `Packed` input there, counted as `StencilAxis::input` does. Each
  /// is loaded and widened once for all of the windows that hold it.
  template <class Load>
  __forceinline__ void compute(const Load& load) {
    constexpr StencilTile tile = kTile;
#pragma unroll
    for (int i = 0; i < kRows * kColumns * kCount; ++i) {
      sums[i / kCount / kColumns][i / kCount % kColumns][i % kCount] =
          kWeighted ? bias[i % kCount] : padding();
    }
#pragma unroll
    for (int row = 0; row < kInputRows; ++row) {
      Values inputs[kInputColumns];
#pragma unroll
      for (int column = 0; column < kInputColumns; ++column) {
        const auto loaded = load(row, column);
#pragma unroll
        for (int i = 0; i < kCount; ++i) inputs[column][i] = loaded.at(i);
      }
#pragma unroll
      for (int y = 0; y < kRows; ++y) {
        const int spacing = tile.y.input(0, 1);
        const int offset = row - tile.y.input(y, 0);
        if (offset >= 0 && offset % spacing == 0 && offset / spacing < tile.y.taps) {
          add_row(y, offset / spacing, inputs);
        }
      }
    }
  }

 private:
  __forceinline__ void add_row(int y, int tap_y, const Values* inputs) {
    constexpr StencilAxis axis = kTile.x;
#pragma unroll
    for (int index = 0; index < axis.taps * kColumns * kCount; ++index) {
      const int tap = index / kCount / kColumns;
      const int x = index / kCount % kColumns;
      const int i = index % kCount;
      const float input = inputs[axis.input(x, tap)][i];
      float& sum = sums[y][x][i];
      if constexpr (kWeighted) {
        sum = fmaf(input, weights[tap_y * axis.taps + tap][i], sum);
      } else {
        sum = kTile.kind == StencilTile::kMaximum ? fmaxf(sum, input) : sum + input;
      }
    }
  }
};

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
  uint32_t rest = blockIdx.x * blockDim.x + threadIdx.x;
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

  windows.compute([&](int row, int column) {
    constexpr int kDown = kTile.y.gap();
    constexpr int kAcross = kTile.x.gap();
    const int down = row * kDown;
    const int across = column * kAcross;
    Vector<float, kCount> padding;
#pragma unroll
    for (int i = 0; i < kCount; ++i) padding[i] = Windows<kTile>::padding();
    const bool exists = static_cast<uint32_t>(top + down) < static_cast<uint32_t>(sizes.y.input) &&
                        static_cast<uint32_t>(left + across) < static_cast<uint32_t>(sizes.x.input);
    auto loaded = Packed<T, kCount>::of(narrow<T>(padding));
    if (exists)
      loaded = Packed<T, kCount>::load(corner + (down * sizes.y.stride + across * sizes.x.stride));
    return loaded;
  });

#pragma unroll
  for (int i = 0; i < tile.y.outputs * tile.x.outputs; ++i) {
    const int y = first_y + i / tile.x.outputs * tile.y.gap();
    const int x = first_x + i % tile.x.outputs * tile.x.gap();
    auto& values = windows.sums[i / tile.x.outputs][i % tile.x.outputs];
    if constexpr (tile.kind == StencilTile::kAverage) {
      const int count = counted_taps<kTile.y>(sizes.y, y) * counted_taps<kTile.x>(sizes.x, x);
#pragma unroll
      for (int j = 0; j < kCount; ++j) values[j] /= static_cast<float>(::max(count, 1));
    }
    if (y < sizes.y.output && x < sizes.x.output) {
      output.store((image * sizes.y.output + y) * sizes.x.output + x, channel, values);
    }
  }
}

}  // namespace tenon::cuda
