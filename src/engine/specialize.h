#pragma once

#include "engine/program.h"

namespace tenon::engine {

/// The static graph of a segment, given the values of its symbols. All that follows from shapes is
/// folded, and the symbols that are bound on the way are added to `bindings`. The shape rules run
/// again on the real sizes, and an error names the node.
Graph specialize(const Graph& graph, const Segment& segment, Bindings& bindings);

}  // namespace tenon::engine
