#pragma once

#include "cpu/plan/planner.h"

namespace tenon::cpu {

/// True for a convolution or pooling that runs as a stage.
bool is_layer(const Graph& graph, const Node& node);

/// Plans a convolution or pooling, or a `Map` that feeds one, together with all such layers that
/// follow it in a line. Returns false if the node is none of these, or has no kernel.
bool plan_layers(Planner& planner, const Node& node);

/// The same for a node of which `Upsamplings::feeds_layer` is true.
void plan_upsampled_layers(Planner& planner, const Node& node);

}  // namespace tenon::cpu
