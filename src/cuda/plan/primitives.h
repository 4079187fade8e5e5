#pragma once

#include "cuda/plan/planner.h"

// How each primitive that is more than addressing becomes steps. Between them, the kernels cover
// every type and rank that the shape rules accept.

namespace tenon::cuda {

void plan_node(Planner& planner, const Node& node, const prim::Map& map);
void plan_node(Planner& planner, const Node& node, const prim::Conv& conv);
void plan_node(Planner& planner, const Node& node, const prim::MatMul& matmul);
void plan_node(Planner& planner, const Node& node, const prim::Pool& pool);
void plan_node(Planner& planner, const Node& node, const prim::Reduce& reduce);
void plan_node(Planner& planner, const Node& node, const prim::Softmax& softmax);
void plan_node(Planner& planner, const Node& node, const prim::Normalize& normalize);
void plan_node(Planner& planner, const Node& node, const prim::Attention& attention);
void plan_node(Planner& planner, const Node& node, const prim::Pad& pad);
void plan_node(Planner& planner, const Node& node, const prim::Gather& gather);
void plan_node(Planner& planner, const Node& node, const prim::Scatter& scatter);
void plan_node(Planner& planner, const Node& node, const prim::Resize& resize);
void plan_node(Planner& planner, const Node& node, const prim::TopK& top);
void plan_node(Planner& planner, const Node& node, const prim::Nms& nms);
void plan_node(Planner& planner, const Node& node, const prim::NonZero& non_zero);
void plan_node(Planner& planner, const Node& node, const prim::Iota& iota);
void plan_node(Planner& planner, const Node& node, const prim::BitCast& cast);
void plan_node(Planner& planner, const Node& node, const prim::Custom& custom);

/// Emits the step that computes a sink which needs no value from a kernel: a `Map` or a copy.
void emit_map(Planner& planner, const Sink& sink);

// One thread for each result, in any type and rank: for layers that no tuned kernel takes. The
// first operand is read through `Planner::source`.
void plan_plainly(Planner& planner, const Node& node, const prim::Conv& conv);
void plan_plainly(Planner& planner, const Node& node, const prim::MatMul& matmul);
void plan_plainly(Planner& planner, const Node& node, const prim::Pool& pool);

/// A graph of one `Nms` or `NonZero` on inputs of these static types. Its first output is flat and
/// has room for the largest result, which starts it, dense. Its second is the int64 count.
Graph bounded_graph(const Node& node, std::span<const Type> inputs);

}  // namespace tenon::cuda
