#pragma once

#include <vector>

#include "graph/primitives.h"

namespace tenon {

/// A `Resize` along one axis, as a table: output i is the sum over t < taps of
/// weights[i * taps + t] * input[indices[i * taps + t]]. Every mode reduces to this, so each is
/// written once for all back ends. An input that has no weight in an output is not among its taps,
/// where an infinity would give NaN: other taps are repeated instead.
struct Resampling {
  int taps = 1;
  std::vector<int32_t> indices;
  std::vector<float> weights;
  /// Outputs that take the extrapolation value instead; empty if there are none.
  std::vector<bool> outside;
};

/// `resize.axes[axis]` must be present and constant.
Resampling resampling(const prim::Resize& resize, int axis, int64_t input_size);

}  // namespace tenon
