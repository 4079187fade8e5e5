#pragma once

#include <vector>

#include "graph/graph.h"

namespace tenon::test {

/// One node, even if it could be folded, on dense inputs of these types.
Graph graph_of(const Primitive& primitive, const std::vector<Type>& inputs);
Graph graph_of(const Primitive& primitive, const std::vector<Shape>& inputs, DType dtype);

/// Small graphs that between them use every kernel template. `size` stands wherever a model could
/// have a free dimension.
std::vector<Graph> sample_graphs(int64_t size);

}  // namespace tenon::test
