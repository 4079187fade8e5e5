#pragma once

#include "cuda/plan/planner.h"

namespace tenon::cuda {

/// Whether the node is a depthwise convolution that the stencil kernel takes.
bool is_depthwise_stencil(const Planner& planner, const Node& node);

/// For such a node.
void plan_depthwise(Planner& planner, const Node& node);

/// Such a node's weights, as [tap, channel], and its bias, both in float32.
std::array<View, 2> pack_taps(Planner& planner, const Node& node);

}  // namespace tenon::cuda
