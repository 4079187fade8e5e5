#pragma once

#include "cpu/plan/planner.h"

namespace tenon::cpu {

/// Plans a convolution or pooling, or a `Map` that feeds one, together with all such layers that
/// follow it in a line. Returns false if the node is none of these, or has no kernel.
bool plan_layers(Planner& planner, const Node& node);

}  // namespace tenon::cpu
