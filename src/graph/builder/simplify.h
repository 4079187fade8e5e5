#pragma once

#include "graph/graph.h"

/// The local rewrites that the builder applies to each node, which has passed its shape rule.
namespace tenon::building {

/// Whether the output, of type `type`, is the first input over again.
bool changes_nothing(const Graph& graph, const Primitive& primitive,
                     const std::vector<ValueId>& inputs, const Type& type);

/// Replaces inputs with simpler ones that give the same output: what an earlier reshape was given,
/// or a concatenation's parts without the empty ones. A resize forgets the axes that it leaves
/// alone.
void simplify_inputs(const Graph& graph, Primitive& primitive, std::vector<ValueId>& inputs,
                     const Type& type);

/// Moves constants of one element into the expression, merges repeated inputs and removes unread
/// ones. False if there was nothing to do. The inputs that are left may be none, or broadcast to a
/// smaller shape than before.
bool simplify_map(const Graph& graph, prim::Map& map, std::vector<ValueId>& inputs);

/// The nodes and values that the outputs need, and all inputs.
Graph without_dead_nodes(Graph graph);

}  // namespace tenon::building
