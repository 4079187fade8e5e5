#pragma once

#include "dot/sizes.h"
#include "pointwise.cuh"

namespace tenon::cuda {

/// Packs the dot kernel's weights where a run computes them, one cell to a thread. The source is
/// [batch, column, tap y, tap x] by channels. `units` are those of one block of columns.
template <DotTile kTile, class T, class Input>
__forceinline__ void pack_weights(const Turn& turn, int cells, int units, int column_blocks,
                                  int columns, const Input& input, T* packed) {
  constexpr DotTile tile = kTile;
  constexpr int kCount = DotTile::kCellBytes / sizeof(T);
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  turn.wait();
  if (index >= cells) return;

  const int unit = index / tile.unit_cells();
  const WeightCell at = tile.weight_cell(unit % units, index % tile.unit_cells());
  const int column = unit / units % column_blocks * tile.columns() + at.column;
  const int channel = at.cell * kCount;
  Vector<float, kCount> values{};
  if (at.cell >= 0 && column < columns && channel < input.domain.columns) {
    const int filter = unit / units / column_blocks * columns + column;
    const auto loaded = input.template load<kCount>(
        (filter * tile.y.taps + at.tap_y) * tile.x.taps + at.tap_x, channel);
#pragma unroll
    for (int i = 0; i < kCount; ++i) values[i] = loaded[i];
  }
  Packed<T, kCount>::of(narrow<T>(values)).store(packed + index * kCount);
}

}  // namespace tenon::cuda
