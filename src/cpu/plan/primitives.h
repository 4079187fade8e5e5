#pragma once

#include "cpu/plan/planner.h"

namespace tenon::cpu {

// One planning function per primitive. It returns false, having asked nothing of the planner, if it
// has no kernel for this case; the node then runs on its reference implementation.

bool plan_node(Planner& planner, const Node& node, const prim::Map& map);
bool plan_node(Planner& planner, const Node& node, const prim::Conv& conv);
bool plan_node(Planner& planner, const Node& node, const prim::MatMul& matmul);
bool plan_node(Planner& planner, const Node& node, const prim::Pool& pool);
bool plan_node(Planner& planner, const Node& node, const prim::Reduce& reduce);
bool plan_node(Planner& planner, const Node& node, const prim::Softmax& softmax);
bool plan_node(Planner& planner, const Node& node, const prim::Normalize& normalize);
bool plan_node(Planner& planner, const Node& node, const prim::Attention& attention);
bool plan_node(Planner& planner, const Node& node, const prim::Pad& pad);
bool plan_node(Planner& planner, const Node& node, const prim::Gather& gather);
bool plan_node(Planner& planner, const Node& node, const prim::Resize& resize);
bool plan_node(Planner& planner, const Node& node, const prim::TopK& top_k);
bool plan_node(Planner& planner, const Node& node, const prim::Custom& custom);

/// Any primitive, on its reference implementation.
void plan_reference(Planner& planner, const Node& node);

/// A `Map` of 16-bit floats, or of one 8-bit input.
bool plan_narrow_map(Planner& planner, const Node& node, const prim::Map& map);

/// A `Reduce` to the positions of the greatest or least elements.
bool plan_arg_extreme(Planner& planner, const Node& node, const prim::Reduce& reduce);

/// A nearest-neighbour `Resize` in any type.
bool plan_nearest(Planner& planner, const Node& node, const prim::Resize& resize);
/// Takes a `Map` that only turns uint8 images into floats, together with the `Resize` after it.
bool plan_resize_of_bytes(Planner& planner, const Node& map);

/// A float `MatMul` whose right operand is batched, or not a constant.
bool plan_batched_matmul(Planner& planner, const Node& node);

/// Copies between two views of one shape and type, with any strides.
Step copy_step(const Machine& machine, View from, View to);

}  // namespace tenon::cpu
