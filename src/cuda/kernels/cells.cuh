#pragma once

#include "pointwise.cuh"

namespace tenon::cuda {

inline uint32_t thread_in_grid() {
  return blockIdx.x * blockDim.x + threadIdx.x;
}

/// A thread's share of a matrix: some neighbouring columns of one row.
struct Cell {
  int row;
  int column;
  bool exists;
};

/// For a grid from the host's `cover`.
template <int kCount, int kAxes>
inline Cell own_cell(const Domain<kAxes>& domain) {
  const auto cells_in_row = static_cast<uint32_t>(divide_up(domain.columns, kCount));
  const uint32_t row = thread_in_grid() / cells_in_row;
  return {static_cast<int>(row), static_cast<int>(thread_in_grid() % cells_in_row) * kCount,
          row < static_cast<uint32_t>(domain.rows)};
}

/// Takes the position along the innermost axis, which has this size, off a row-major index.
inline int take_position(int& index, int size) {
  const auto whole = static_cast<uint32_t>(index);
  index = static_cast<int>(whole / static_cast<uint32_t>(size));
  return static_cast<int>(whole % static_cast<uint32_t>(size));
}

/// A row-major index that is put together from the innermost axis outwards.
struct PartialIndex {
  int index = 0;
  int pitch = 1;

  PartialIndex at(int position, int size) const { return {index + position * pitch, pitch * size}; }
};

template <int kCount, class T>
inline Vector<T, kCount> repeated(T value) {
  Vector<T, kCount> values;
#pragma unroll
  for (int i = 0; i < kCount; ++i) values[i] = value;
  return values;
}

}  // namespace tenon::cuda
