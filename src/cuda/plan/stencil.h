#pragma once

#include "cuda/plan/planner.h"
#include "cuda/plan/stencil_methods.h"

namespace tenon::cuda {

/// Whether the node is a depthwise convolution that the stencil kernel takes.
bool is_depthwise_stencil(const Planner& planner, const Node& node);

/// For such a node.
void plan_depthwise(Planner& planner, const Node& node);

/// Such a node's weights, as float32 [tap, channel].
View pack_taps(Planner& planner, const Node& node);

StencilAxis stencil_axis(const prim::Window& window);

}  // namespace tenon::cuda
