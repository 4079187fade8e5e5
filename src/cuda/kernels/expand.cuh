#pragma once

#include "dot/pipeline.cuh"
#include "dot/results.cuh"
#include "expand_sizes.h"
#include "windows.cuh"

namespace tenon::cuda {

/// Results of a dot that go no further than shared memory, where a depthwise layer reads them.
template <DotTile kTile, StencilTile kStencil, ExpandSizes kSizes, class T, class Activation,
          class Output>
struct FilteredResults {
  using Sums = Products<kTile, T>;
  static constexpr int kColumns = kTile.columns();
  static constexpr int kPitch = kColumns + ExpandSizes::kPaddingBytes / sizeof(T);
  static constexpr int kCount = kStencil.channels;
  static constexpr int kGroups = kColumns / kCount;
  static constexpr int kThreads = kTile.threads();
  static constexpr int kExpandedAt = (kTile.shared_bytes() + 15) / 16 * 16;
  static_assert(kThreads % kGroups == 0);

  const Activation& activation;
  const Output& output;
  Tiles<kTile> tiles;
  int first_column;
  /// Of the block's outputs, and of its tile of the dot.
  Pixel first;
  Pixel corner;
  Windows<kStencil> windows;

  static T* expanded() { return reinterpret_cast<T*>(shared_memory() + kExpandedAt); }
  static int own_column() { return threadIdx.x % kGroups * kCount; }

  static void begin() {}
  static void meet() {}
  void locate(const Tiles<kTile>& /*tiles*/, const Pixel& /*corner*/) {}
  void fetch(const Output& /*output*/) {}

  __forceinline__ void store(const Output& /*output*/, const Sums& sums) {
    keep(sums);
    __syncthreads();
    constexpr StencilTile stencil = kStencil;
    constexpr int kAcross = stencil.x.threads(kSizes.x.tile);
    constexpr int kAll = stencil.y.threads(kSizes.y.tile) * kAcross;
    if (first_column + own_column() >= output.domain.columns) return;
#pragma unroll 1
    for (uint32_t index = threadIdx.x / kGroups; index < kAll; index += kThreads / kGroups) {
      filter(first.y + stencil.y.first_output(index / kAcross),
             first.x + stencil.x.first_output(index % kAcross));
    }
  }

 private:
  __forceinline__ void keep(const Sums& sums) const {
    constexpr int kRun = Sums::kRun;
    constexpr int kPixels = kTile.pixels();
#pragma unroll
    for (int i = 0; i < 2 * Sums::kRowTiles; ++i) {
      const int row = Sums::first_row() + 8 * i + Sums::lane() / 4;
#pragma unroll
      for (int j = 0; j < 2 * Sums::kColumnTiles / kRun; ++j) {
        const int column = Sums::run_column(j);
        Vector<float, kRun> values = sums.run(i / 2, i % 2, j);
        add_bias<kTile>(values, column);
        if (row >= kPixels || first_column + column >= output.domain.columns) continue;
        const auto operands =
            activation.template fetch<kRun>(tiles.output_row(corner, row), first_column + column);
        Packed<T, kRun>::of(narrow<T>(activation.compute(values, operands)))
            .store(expanded() + row * kPitch + column);
      }
    }
  }

  __forceinline__ void filter(int first_y, int first_x) {
    // Whatever is outside the tile is padding, or belongs to outputs that are not this block's.
    const int top = first_y * kStencil.y.stride - kSizes.y.pad - corner.y;
    const int left = first_x * kStencil.x.stride - kSizes.x.pad - corner.x;
    windows.compute(expanded() + (top * kTile.x.tile + left) * kPitch + own_column(),
                    {top, kTile.y.tile, kTile.x.tile * kPitch}, {left, kTile.x.tile, kPitch});
    const int end_y = ::min(first.y + kSizes.y.tile, kSizes.y.output);
    const int end_x = ::min(first.x + kSizes.x.tile, kSizes.x.output);
    windows.for_each_output(first_y, first_x, [&](int y, int x, const auto& values) {
      if (y >= end_y || x >= end_x) return;
      output.store((first.image * kSizes.y.output + y) * kSizes.x.output + x,
                   first_column + own_column(), values);
    });
  }
};

/// A pointwise layer and the depthwise one after it. The wide tensor between them is never stored:
/// each block computes again the margin that its windows share with its neighbours'.
template <DotTile kTile, StencilTile kStencil, ExpandSizes kSizes, class T, class Input,
          class Activation, class Output>
__forceinline__ void expand(const Turn& turn, const DotSizes& sizes, const Input& input,
                            const T* weights, const float* bias, const Activation& activation,
                            const float* taps, const float* tap_bias, const Output& output) {
  using Block = DotBlock<kTile, T, Input, Output>;
  Pixel first = pixel_at(blockIdx.y, sizes.images, divide_up(kSizes.y.output, kSizes.y.tile),
                         divide_up(kSizes.x.output, kSizes.x.tile));
  first.y *= kSizes.y.tile;
  first.x *= kSizes.x.tile;
  const auto inside = [](int start, int most) { return ::max(0, ::min(start, most)); };
  const Pixel corner{
      first.image,
      inside(first.y * kStencil.y.stride - kSizes.y.pad, sizes.input_height - kTile.y.tile),
      inside(first.x * kStencil.x.stride - kSizes.x.pad, sizes.input_width - kTile.x.tile)};

  FilteredResults<kTile, kStencil, kSizes, T, Activation, Output> results{
      activation, output, {sizes}, Block::column_block() * Block::kColumns, first, corner};
  const int channel = results.first_column + results.own_column();
  if (channel < output.domain.columns) {
    results.windows.load_weights(taps + channel, output.domain.columns, tap_bias + channel);
  }
  Block{turn, {sizes}, input, weights, bias, output}.run_at_once(results, corner);
}

}  // namespace tenon::cuda
