#pragma once

#include "graph/graph.h"

namespace tenon::passes {

/// The node that produces `value`, if it is a `P`.
template <class P>
const Node* produced_by(const Graph& graph, ValueId value) {
  const Node* node = graph.producer(value);
  return node != nullptr && node->as<P>() != nullptr ? node : nullptr;
}

/// The same, if one node alone reads `value`, so that rewriting that node makes this one dead.
template <class P>
const Node* feeder(const Graph& graph, const Uses& uses, ValueId value) {
  return uses.sole_reader(value) ? produced_by<P>(graph, value) : nullptr;
}

inline bool is_dot(const Node& node) {
  return node.as<prim::Conv>() != nullptr || node.as<prim::MatMul>() != nullptr;
}

/// Whether back ends can apply a `Map` to this node's result as they compute it.
bool takes_epilogue(const Node& node);

/// Whether `shape` has a 1 where `full`, of the same rank, may have more.
bool is_broadcast(const Dims& shape, const Dims& full);

/// Whether every window lies wholly inside the image.
bool is_unpadded(const prim::Conv& conv);

/// Whether each output pixel depends on the input pixel at its place, and on no other.
bool is_pointwise(const prim::Conv& conv);

/// Whether the node is such a convolution, in one group, with constant float32 weights.
bool is_pointwise_layer(const Graph& graph, const Node& node);

}  // namespace tenon::passes
