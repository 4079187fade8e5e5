#pragma once

#include "graph/graph.h"

namespace tenon {

/// The `Map` that a back end should fuse into the node at `position` of a static graph, or null. It
/// is the next node, the only reader of that node's only output, and of the same shape.
const Node* epilogue_of(const Graph& graph, const Uses& uses, int position);

}  // namespace tenon
