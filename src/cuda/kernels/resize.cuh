#pragma once

#include "addressing_sizes.h"
#include "cells.cuh"

// Resizing by tables of taps, which are constants. `axes` are those of the rows, innermost first.

namespace tenon::cuda {

/// A tap of weight 0 does not count, even if it meets an infinity. The one tap of a nearest resize
/// is passed on as it is, whatever its type.
template <bool kInterpolates, class T>
inline void add_tap(T& sum, float weight, T value) {
  if constexpr (!kInterpolates) {
    sum = value;
  } else if (weight != 0) {
    sum += weight * value;
  }
}

template <class... Axes>
inline bool is_outside(const ResizeTap* table, int row, const Axes&... axes) {
  bool outside = false;
  [[maybe_unused]] const auto check = [&](const ResizeAxis& axis) {
    const int position = take_position(row, axis.outputs);
    if (axis.taps > 0) outside |= table[axis.first_tap + position * axis.taps].index < 0;
  };
  (check(axes), ...);
  return outside;
}

template <int kCount, bool kInterpolates, class Input>
__forceinline__ auto resample(const Input& input, const ResizeTap* /*table*/, int /*row*/,
                              int column, PartialIndex from) {
  return input.template load<kCount>(from.index, column);
}

/// Some columns of an output row that is not outside.
template <int kCount, bool kInterpolates, class Input, class... Outer>
__forceinline__ auto resample(const Input& input, const ResizeTap* table, int row, int column,
                              PartialIndex from, const ResizeAxis& axis, const Outer&... outer) {
  const int position = take_position(row, axis.outputs);
  Vector<typename Input::Result, kCount> sums{};
  for (int step = 0; step < (kInterpolates ? math::max(axis.taps, 1) : 1); ++step) {
    const ResizeTap tap = axis.taps == 0 ? ResizeTap{position, 1}
                                         : table[axis.first_tap + position * axis.taps + step];
    const auto values = resample<kCount, kInterpolates>(input, table, row, column,
                                                        from.at(tap.index, axis.inputs), outer...);
    if (axis.taps == 0) return values;
#pragma unroll
    for (int i = 0; i < kCount; ++i) add_tap<kInterpolates>(sums[i], tap.weight, values[i]);
  }
  return sums;
}

/// For a resize that leaves the columns as they are.
template <int kCount, bool kInterpolates, class Input, class Output, class... Axes>
__forceinline__ void resize_rows(const Turn& turn, const Input& input, const int* words,
                                 const Output& output, float extrapolation, const Axes&... axes) {
  const auto* table = reinterpret_cast<const ResizeTap*>(words);
  const Cell cell = own_cell<kCount>(output.domain);
  // This also brings the taps into the cache while there is nothing else to do.
  const bool outside = is_outside(table, cell.row, axes...);
  turn.wait();
  if (!cell.exists) return;
  const auto operands = output.template fetch<kCount>(cell.row, cell.column);
  output.store(
      cell.row, cell.column,
      outside ? repeated<kCount>(math::cast<typename Input::Result>(extrapolation))
              : resample<kCount, kInterpolates>(input, table, cell.row, cell.column, {}, axes...),
      operands);
}

/// For a resize that lengthens the rows too, with `kTaps` taps from the start of the table, and
/// does not extrapolate. A block makes `kBand` rows in shared memory at the input's length, and
/// then each thread stretches the same columns of several, with their taps in registers.
template <int kThreads, int kBand, int kCount, int kTaps, bool kInterpolates, class Input,
          class Output, class... Axes>
__forceinline__ void stretch_rows(const Turn& turn, const Input& input, const int* words,
                                  const Output& output, const Axes&... axes) {
  using T = typename Input::Result;
  const auto* table = reinterpret_cast<const ResizeTap*>(words);
  auto* band = reinterpret_cast<T*>(shared_memory());
  const int length = input.domain.columns;
  const int first_row = static_cast<int>(blockIdx.x) * kBand;
  const int last_row = output.domain.rows - 1;
  const int cells = divide_up(output.domain.columns, kCount);
  const int across = math::min(cells, kThreads);
  int down = static_cast<int>(threadIdx.x);
  int cell = take_position(down, across);
  ResizeTap taps[kCount * kTaps];
  const auto load_taps = [&] {
#pragma unroll
    for (int i = 0; i < kCount * kTaps; ++i) taps[i] = table[cell * kCount * kTaps + i];
  };
  load_taps();
  turn.wait();

#pragma unroll 4
  for (int first = 0; first < kBand * length; first += kThreads) {
    const int index = math::min(first + static_cast<int>(threadIdx.x), kBand * length - 1);
    int row = index;
    const int column = take_position(row, length);
    const T value = resample<1, kInterpolates>(input, table, math::min(first_row + row, last_row),
                                               column, {}, axes...)[0];
    if (first + static_cast<int>(threadIdx.x) == index) band[index] = value;
  }
  __syncthreads();

  if (down >= kThreads / across) return;
  while (true) {
#pragma unroll 2
    for (int row = down; row < kBand && first_row + row <= last_row; row += kThreads / across) {
      Vector<T, kCount> sums{};
#pragma unroll
      for (int i = 0; i < kCount * kTaps; ++i) {
        add_tap<kInterpolates>(sums[i / kTaps], taps[i].weight, band[row * length + taps[i].index]);
      }
      output.store(first_row + row, cell * kCount, sums);
    }
    cell += across;
    if (cells <= kThreads || cell >= cells) return;
    load_taps();
  }
}

}  // namespace tenon::cuda
