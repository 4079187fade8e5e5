#pragma once

#include "dot/pipeline.cuh"
#include "dot/results.cuh"
#include "region.cuh"

namespace tenon::cuda {

/// Results of a dot that go no further than shared memory, where a depthwise layer reads them.
template <DotTile kTile, StencilTile kStencil, Region kRegion, class T, class Activation>
struct FilteredResults {
  using Sums = Products<kTile, T>;
  static constexpr int kHeldAt = (kTile.shared_bytes() + 15) / 16 * 16;

  const Activation& activation;
  Tiles<kTile> tiles;
  RegionFilter<kStencil, kRegion> filter;

  static void begin() {}
  static void meet() {}
  void locate(const Tiles<kTile>& /*tiles*/, const Pixel& /*corner*/) {}
  template <class Output>
  void fetch(const Output& /*output*/) {}

  template <class Output>
  __forceinline__ void store(const Output& output, const Sums& sums) {
    constexpr int kRun = Sums::kRun;
    constexpr int kPixels = kTile.pixels();
    T* held = reinterpret_cast<T*>(shared_memory() + kHeldAt);
#pragma unroll
    for (int j = 0; j < 2 * Sums::kColumnTiles / kRun; ++j) {
      const int column = Sums::run_column(j);
      const int channel = filter.first_channel() + column;
      const Terms<kTile, T> terms(column);
#pragma unroll
      for (int i = 0; i < 2 * Sums::kRowTiles; ++i) {
        const int row = Sums::first_row() + 8 * i + Sums::lane() / 4;
        const Vector<float, kRun> values = terms.apply(sums.run(i / 2, i % 2, j));
        const bool exists = row < kPixels && channel < output.domain.columns;
        typename Activation::template Fetched<kRun> operands{};
        if (exists)
          operands = activation.template fetch<kRun>(tiles.output_row(filter.corner, row), channel);
        const auto results = Packed<T, kRun>::of(narrow<T>(activation.compute(values, operands)));
        if (exists) results.store(held + row * kRegion.pitch + column);
      }
    }
    __syncthreads();
    filter.run(held, output);
  }
};

/// A pointwise layer and the depthwise one after it. The wide tensor between them is never stored:
/// each block computes again the margin that its windows share with its neighbours'.
template <DotTile kTile, StencilTile kStencil, Region kRegion, class T, class Input,
          class Activation, class Output>
__forceinline__ void expand(const Turn& turn, const DotSizes& sizes, const Input& input,
                            const T* weights, const float* bias, const Activation& activation,
                            const float* taps, const float* tap_bias, const Output& output) {
  FilteredResults<kTile, kStencil, kRegion, T, Activation> results{
      activation,
      {sizes},
      {sizes.images, sizes.output_height, sizes.output_width, output.domain.columns, taps,
       tap_bias}};
  DotBlock<kTile, T, Input, Output>{turn, {sizes}, input, weights, bias, output}.run_at_once(
      results, results.filter.corner);
}

}  // namespace tenon::cuda
