#pragma once

#include "engine/program.h"

namespace tenon::engine {

/// The static graph of a segment, given the values of its symbols. All that follows from shapes is
/// folded, and the symbols that are bound on the way are added to `bindings`. The shape rules run
/// again on the real sizes, and an error names the node.
Graph specialize(const Graph& graph, const Segment& segment, Bindings& bindings);

/// The segment as a graph of its own, with the same ports, in which the symbols stay.
Graph extract(const Graph& graph, const Segment& segment);

/// In the form that shape rules and plugins take.
std::vector<const Type*> pointers_to(std::span<const Type> types);

/// Adds the symbols that `node` binds, given the shape that its output `index` turned out to have.
void bind_output(const Graph& graph, const Node& node, size_t index, const Shape& shape,
                 Bindings& bindings);

}  // namespace tenon::engine
