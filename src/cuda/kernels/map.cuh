#pragma once

#include "cells.cuh"

namespace tenon::cuda {

/// Computes a sink that needs no value from the kernel.
template <int kCount, class Output>
__forceinline__ void map(const Turn& turn, const Output& output) {
  const Cell cell = own_cell<kCount>(output.domain);
  turn.wait();
  if (cell.exists) output.store(cell.row, cell.column, Vector<int, kCount>{});
}

/// Both sides are stacks of matrices, and each of the output's is the transpose of the input's. A
/// block takes a tile of `kHeight` by `kWidth` of the input through shared memory, so that it reads
/// `kRead` neighbours at a time and writes `kWritten`.
template <int kThreads, int kHeight, int kWidth, int kRead, int kWritten, class Input, class Output>
__forceinline__ void map_transposed(const Turn& turn, const Input& input, const Output& output) {
  constexpr int kAcross = kWidth / kRead;
  constexpr int kDown = kHeight / kWritten;
  constexpr int kReads = divide_up(kHeight * kAcross, kThreads);
  __shared__ typename Input::Result tile[kHeight][kWidth + 1];

  const int height = output.domain.columns;
  const int width = input.domain.columns;
  int matrix = static_cast<int>(blockIdx.x);
  const int left = take_position(matrix, divide_up(width, kWidth)) * kWidth;
  const int top = take_position(matrix, divide_up(height, kHeight)) * kHeight;
  const int thread = static_cast<int>(threadIdx.x);
  turn.wait();

  typename Input::template Fetched<kRead> fetched[kReads] = {};
#pragma unroll
  for (int read = 0; read < kReads; ++read) {
    const int y = (read * kThreads + thread) / kAcross;
    const int x = (read * kThreads + thread) % kAcross * kRead;
    if (y < kHeight && top + y < height && left + x < width) {
      fetched[read] = input.template fetch<kRead>(matrix * height + top + y, left + x);
    }
  }
#pragma unroll
  for (int read = 0; read < kReads; ++read) {
    const int y = (read * kThreads + thread) / kAcross;
    const int x = (read * kThreads + thread) % kAcross * kRead;
    if (y >= kHeight) break;
    const auto values = Input::template apply<kRead>(fetched[read]);
#pragma unroll
    for (int i = 0; i < kRead; ++i) tile[y][x + i] = values[i];
  }
  __syncthreads();

  for (int cell = thread; cell < kWidth * kDown; cell += kThreads) {
    const int x = cell / kDown;
    const int y = cell % kDown * kWritten;
    if (left + x >= width || top + y >= height) continue;
    Vector<typename Input::Result, kWritten> values;
#pragma unroll
    for (int i = 0; i < kWritten; ++i) values[i] = tile[y + i][x];
    output.store(matrix * width + left + x, top + y, values);
  }
}

/// Gives each column its number.
template <class Output>
__forceinline__ void iota(const Turn& turn, const Output& output) {
  const Cell cell = own_cell<1>(output.domain);
  turn.wait();
  if (cell.exists) output.store(cell.row, cell.column, Vector<int64_t, 1>{cell.column});
}

}  // namespace tenon::cuda
