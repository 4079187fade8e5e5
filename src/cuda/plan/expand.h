#pragma once

#include "cuda/plan/planner.h"

namespace tenon::cuda {

/// If the current node is a pointwise convolution that a depthwise one follows, this may plan both
/// as one step. Returns whether it did.
bool plan_expansion(Planner& planner, const Node& node);

}  // namespace tenon::cuda
