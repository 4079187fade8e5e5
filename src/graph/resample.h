#pragma once

#include <vector>

#include "graph/primitives.h"

namespace tenon {

/// Of two whole numbers.
struct Fraction {
  double numerator = 0;
  double denominator = 1;
};

/// The simplest fraction that rounds to `scale`. The float 0.2 is slightly more than the fifth that
/// was meant, and taken literally it would put every output just short of its input.
Fraction simplest_fraction(float scale);

/// A `Resize` along one axis, as a table: output i is the sum over t < taps of
/// weights[i * taps + t] * input[indices[i * taps + t]]. Every mode reduces to this, so each is
/// written once for all back ends.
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
