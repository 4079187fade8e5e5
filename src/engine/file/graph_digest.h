#pragma once

#include <string>

#include "graph/graph.h"

namespace tenon::file {

/// A digest of all that an engine file would hold of the graph, weights included.
std::string digest_of(const Graph& graph);

}  // namespace tenon::file
