#pragma once

#include "cuda/plan/planner.h"

namespace tenon::cuda {

/// Emits the steps that sort each row of `input`, which is not empty. Of equals, the earlier stays
/// first, and NaN is the greatest. Returns the first `count` entries of each; see kernels/sort.cuh.
View emit_sort(Planner& planner, const Pointwise& input, int64_t count, bool descending);

}  // namespace tenon::cuda
