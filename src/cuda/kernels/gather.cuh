#pragma once

#include "addressing_sizes.h"
#include "sort.cuh"

// A row of `indices` has one coordinate for each of the `sizes` of the axes that it points into.

namespace tenon::cuda {

/// The row-major position that a row of indices names. It is -1, and the run fails, if there is
/// none.
template <class Indices, class... Sizes>
__forceinline__ int target_of(const Turn& turn, const Indices& indices, int row, Sizes... sizes) {
  int target = 0;
  int column = 0;
  [[maybe_unused]] const auto follow = [&](int size) {
    const int64_t index = indices.template load<1>(row, column++)[0];
    if (index < -size || index >= size) {
      turn.fail(index);
      return false;
    }
    target = target * size + static_cast<int>(index < 0 ? index + size : index);
    return true;
  };
  return (follow(sizes) && ...) ? target : -1;
}

/// `indices` has a row for each of the output's.
template <int kCount, class Input, class Indices, class Output, class... Sizes>
__forceinline__ void gather(const Turn& turn, const Input& input, const Indices& indices,
                            const Output& output, const GatherSizes& rows, Sizes... sizes) {
  const Cell cell = own_cell<kCount>(output.domain);
  int outer = cell.row;
  const int inner = take_position(outer, rows.inner);
  outer /= rows.points;
  turn.wait();
  if (!cell.exists) return;
  const auto operands = output.template fetch<kCount>(cell.row, cell.column);
  const int target = target_of(turn, indices, cell.row, sizes...);
  if (target < 0) return;
  const int row = (outer * rows.targets + target) * rows.inner + inner;
  output.store(cell.row, cell.column, input.template load<kCount>(row, cell.column), operands);
}

template <class Indices, class... Sizes>
__forceinline__ void find_targets(const Turn& turn, const Indices& indices, int* targets,
                                  Sizes... sizes) {
  const int row = static_cast<int>(thread_in_grid());
  turn.wait();
  if (row < indices.domain.rows) targets[row] = target_of(turn, indices, row, sizes...);
}

enum class Combine { replace, add, multiply, max, min };

template <Combine kHow, class T>
inline T updated(T old, T update) {
  if (kHow == Combine::add) return math::add(old, update);
  if (kHow == Combine::multiply) return math::multiply(old, update);
  if (kHow == Combine::max) return math::max(old, update);
  return kHow == Combine::min ? math::min(old, update) : update;
}

/// `words` has the points of each outer position, sorted by target. Each result looks up its own
/// updates and applies them in order, so that repeated indices need no atomics.
template <int kCount, Combine kHow, class Input, class Updates, class Output>
__forceinline__ void scatter(const Turn& turn, const Input& input, const int64_t* words,
                             const Updates& updates, const Output& output,
                             const GatherSizes& rows) {
  const Cell cell = own_cell<kCount>(output.domain);
  int outer = cell.row;
  const Entry first{key_of(take_position(outer, rows.targets)), 0};
  turn.wait();
  if (!cell.exists) return;
  auto values = input.template load<kCount>(cell.row, cell.column);
  const Entry* points = entries_in(words) + outer * rows.points;
  for (int next = rank_in(points, rows.points, first);
       next < rows.points && points[next].key == first.key; ++next) {
    const auto update =
        updates.template load<kCount>(outer * rows.points + points[next].position, cell.column);
#pragma unroll
    for (int i = 0; i < kCount; ++i) values[i] = updated<kHow>(values[i], update[i]);
  }
  output.store(cell.row, cell.column, values);
}

}  // namespace tenon::cuda
