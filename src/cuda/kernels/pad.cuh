#pragma once

#include "addressing_sizes.h"
#include "cells.cuh"

namespace tenon::cuda {

enum class Padding { constant, edge, reflect, wrap };

/// The input position that an output position shows, or -1 for the fill value.
template <Padding kMode>
inline int padded_source(int output, const PadAxis& axis) {
  const int position = output - axis.before;
  if (axis.inputs == axis.outputs || (position >= 0 && position < axis.inputs)) return position;
  if (kMode == Padding::constant) return -1;
  if (kMode == Padding::edge) return position < 0 ? 0 : axis.inputs - 1;
  const int period = math::max(kMode == Padding::wrap ? axis.inputs : 2 * (axis.inputs - 1), 1);
  const int phase = (position % period + period) % period;
  return phase < axis.inputs ? phase : period - phase;
}

/// `axes` are those of the rows, innermost first. The columns are not padded.
template <int kCount, Padding kMode, class Input, class Fill, class Output, class... Axes>
__forceinline__ void pad(const Turn& turn, const Input& input, const Fill* fill,
                         const Output& output, const Axes&... axes) {
  const Cell cell = own_cell<kCount>(output.domain);
  int rest = cell.row;
  PartialIndex row;
  bool inside = true;
  [[maybe_unused]] const auto follow = [&](const PadAxis& axis) {
    const int position = padded_source<kMode>(take_position(rest, axis.outputs), axis);
    inside = inside && position >= 0;
    row = row.at(position, axis.inputs);
  };
  (follow(axes), ...);
  turn.wait();
  if (!cell.exists) return;
  output.store(cell.row, cell.column,
               inside ? input.template load<kCount>(row.index, cell.column)
                      : repeated<kCount>(widen(*fill)));
}

}  // namespace tenon::cuda
