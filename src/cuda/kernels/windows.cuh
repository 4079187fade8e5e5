#pragma once

#include "cells.cuh"
#include "stencil_sizes.h"

namespace tenon::cuda {

/// Where a thread's first window starts along one axis of an image, which is padded outside of 0 to
/// `size` - 1.
struct WindowStart {
  int position;
  int size;
  int stride;

  bool has(int offset) const {
    return static_cast<uint32_t>(position + offset) < static_cast<uint32_t>(size);
  }
};

/// The windows of a few neighbouring outputs, in a few channels.
template <StencilTile kTile>
struct Windows {
  static constexpr int kCount = kTile.channels;
  static constexpr int kRows = kTile.y.outputs;
  static constexpr int kColumns = kTile.x.outputs;
  static constexpr int kTaps = kTile.y.taps * kTile.x.taps;
  static constexpr int kInputRows = kTile.y.inputs();
  static constexpr int kInputColumns = kTile.x.inputs();
  static constexpr int kRowGap = kTile.y.gap();
  static constexpr int kColumnGap = kTile.x.gap();
  static constexpr bool kWeighted = kTile.kind == StencilTile::kWeighted;
  static constexpr bool kMaximum = kTile.kind == StencilTile::kMaximum;
  using Values = Vector<float, kCount>;

  Values weights[kTaps];
  Values bias;
  Values sums[kRows][kColumns];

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

  /// `corner` is where the first window starts. Each input is loaded and widened once for all of
  /// the windows that hold it.
  template <class T>
  __forceinline__ void compute(const T* corner, const WindowStart& y, const WindowStart& x) {
    const Values padding = repeated<kCount>(kMaximum ? math::lowest<float>() : 0);
    const auto stored_padding =
        narrow<T>(repeated<kCount>(kMaximum ? math::lowest<Wide<T>>() : kTile.input_zero));
#pragma unroll
    for (int i = 0; i < kRows * kColumns; ++i) {
      sums[i / kColumns][i % kColumns] = kWeighted ? bias : padding;
    }
#pragma unroll
    for (int row = 0; row < kInputRows; ++row) {
      Values inputs[kInputColumns];
#pragma unroll
      for (int column = 0; column < kInputColumns; ++column) {
        const int down = row * kRowGap;
        const int across = column * kColumnGap;
        auto loaded = Packed<T, kCount>::of(stored_padding);
        if (y.has(down) && x.has(across)) {
          loaded = Packed<T, kCount>::load(corner + (down * y.stride + across * x.stride));
        }
#pragma unroll
        for (int i = 0; i < kCount; ++i) {
          if constexpr (kByte<T>) {
            inputs[column][i] = math::centered(loaded.at(i), kTile.input_zero);
          } else {
            inputs[column][i] = loaded.at(i);
          }
        }
      }
      add_row(row, inputs);
    }
  }

  /// Calls `visit(y, x, sums)`, given the first output's position.
  template <class Visit>
  __forceinline__ void for_each_output(int first_y, int first_x, const Visit& visit) {
#pragma unroll
    for (int i = 0; i < kRows * kColumns; ++i) {
      visit(first_y + i / kColumns * kRowGap, first_x + i % kColumns * kColumnGap,
            sums[i / kColumns][i % kColumns]);
    }
  }

 private:
  __forceinline__ void add_row(int row, const Values* inputs) {
    constexpr StencilTile tile = kTile;
    constexpr int kSpacing = tile.y.input(0, 1);
#pragma unroll
    for (int y = 0; y < kRows; ++y) {
      const int offset = row - tile.y.input(y, 0);
      if (offset < 0 || offset % kSpacing != 0 || offset / kSpacing >= tile.y.taps) continue;
#pragma unroll
      for (int index = 0; index < tile.x.taps * kColumns * kCount; ++index) {
        const int tap = index / kCount / kColumns;
        const int x = index / kCount % kColumns;
        const int i = index % kCount;
        const float input = inputs[tile.x.input(x, tap)][i];
        float& sum = sums[y][x][i];
        if constexpr (kWeighted) {
          sum = fmaf(input, weights[offset / kSpacing * tile.x.taps + tap][i], sum);
        } else {
          sum = kMaximum ? fmaxf(sum, input) : sum + input;
        }
      }
    }
  }
};

}  // namespace tenon::cuda
