#pragma once

#include "ops/array.h"
#include "ops/attributes.h"

namespace tenon::ops {

/// Rounds a real number of steps to even, adds the zero point, and saturates to its type.
inline Traced to_stored(const Traced& steps, const Traced& zero_point) {
  return cast(round(steps) + cast(zero_point, steps.dtype()), zero_point.dtype());
}

/// DequantizeLinear with these attributes.
Array dequantize(const Attributes& attributes, Array x, Array scale,
                 std::optional<Array> zero_point);

}  // namespace tenon::ops
