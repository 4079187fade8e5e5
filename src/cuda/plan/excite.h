#pragma once

#include "cuda/plan/planner.h"

namespace tenon::cuda {

/// If the current node is a mean over pixels that two small layers follow, as in a
/// squeeze-and-excite block, this may plan them all as one step. Returns whether it did.
bool plan_excitation(Planner& planner, const Node& node);

}  // namespace tenon::cuda
