#pragma once

#include "ops/array.h"

/// Running totals, for operators that need them on the way.
namespace tenon::ops {

/// Each element plus all before it along the axis.
Array cumulative_sum(Array x, int axis);

}  // namespace tenon::ops
