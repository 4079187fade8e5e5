#pragma once

#include "graph/graph.h"

namespace tenon {

/// Runs all passes, on the graph and on those inside it.
Graph optimize(Graph graph);

}  // namespace tenon
