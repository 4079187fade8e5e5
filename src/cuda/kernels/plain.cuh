#pragma once

#include "cells.cuh"
#include "plain_sizes.h"

// Convolutions, matrix products and pools in any type and rank. Each takes one `Slide` for each
// spatial axis, innermost first, and computes in the type of its input.

namespace tenon::cuda {

template <bool kTransposed, class Visit>
__forceinline__ void for_each_tap(const Visit& visit, int image, PartialIndex pixel,
                                  PartialIndex tap) {
  visit(pixel.at(image, 1).index, tap.index);
}

/// Calls `visit` with the input row, and the position in the window, of each tap of this output row
/// that falls on the image.
template <bool kTransposed, class Visit, class... Outer>
__forceinline__ void for_each_tap(const Visit& visit, int row, PartialIndex pixel, PartialIndex tap,
                                  const Slide& slide, const Outer&... outer) {
  const int position = take_position(row, slide.outputs);
#pragma unroll 1
  for (int step = 0; step < slide.size; ++step) {
    const int shift = step * slide.dilation - slide.pad_before;
    if (kTransposed && (position - shift) % slide.stride != 0) continue;
    const int from =
        kTransposed ? (position - shift) / slide.stride : position * slide.stride + shift;
    if (from < 0 || from >= slide.inputs) continue;
    for_each_tap<kTransposed>(visit, row, pixel.at(from, slide.inputs), tap.at(step, slide.size),
                              outer...);
  }
}

/// The rows of `weights` are [matrix or tap, depth]. `kCount` divides the columns of a group.
template <int kCount, bool kTransposed, class Input, class Weights, class Output, class... Slides>
__forceinline__ void dot_plainly(const Turn& turn, const Input& input, const Weights& weights,
                                 const Output& output, const PlainDotSizes& sizes,
                                 const Slides&... slides) {
  const Cell cell = own_cell<kCount>(output.domain);
  turn.wait();
  if (!cell.exists) return;
  const int first_column = cell.column / sizes.group_columns * sizes.depth;
  const int matrix = cell.row / sizes.matrix_rows;
  Vector<typename Input::Result, kCount> sums{};
  const auto add_tap = [&](int pixel, int tap) {
#pragma unroll 4
    for (int k = 0; k < sizes.depth; ++k) {
      const auto factor = input.template load<1>(pixel, first_column + k)[0];
      const auto row = weights.template load<kCount>((matrix + tap) * sizes.depth + k, cell.column);
#pragma unroll
      for (int i = 0; i < kCount; ++i) sums[i] = math::add(sums[i], math::multiply(factor, row[i]));
    }
  };
  for_each_tap<kTransposed>(add_tap, cell.row, {}, {}, slides...);
  output.store(cell.row, cell.column, sums);
}

/// How many taps fall on the image or its padding.
inline int padded_taps(int position, const Slide& slide) {
  const int room = slide.inputs + slide.pad_before + slide.pad_after - position * slide.stride;
  return math::min(slide.size, divide_up(math::max(room, 0), slide.dilation));
}

template <int kCount, bool kAverage, bool kCountPadding, class Input, class Output, class... Slides>
__forceinline__ void pool_plainly(const Turn& turn, const Input& input, const Output& output,
                                  const Slides&... slides) {
  using Real = typename Input::Result;
  const Cell cell = own_cell<kCount>(output.domain);
  turn.wait();
  if (!cell.exists) return;
  auto results = repeated<kCount>(kAverage ? Real(0) : math::lowest<Real>());
  int taps = 0;
  const auto add_tap = [&](int pixel, int /*tap*/) {
    const auto values = input.template load<kCount>(pixel, cell.column);
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      results[i] = kAverage ? results[i] + values[i] : math::max(results[i], values[i]);
    }
    ++taps;
  };
  for_each_tap<false>(add_tap, cell.row, {}, {}, slides...);
  if constexpr (kCountPadding) {
    [[maybe_unused]] int row = cell.row;
    taps = 1;
    ((taps *= padded_taps(take_position(row, slides.outputs), slides)), ...);
  }
  if constexpr (kAverage) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) results[i] /= static_cast<Real>(math::max(taps, 1));
  }
  output.store(cell.row, cell.column, results);
}

}  // namespace tenon::cuda
