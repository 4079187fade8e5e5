#pragma once

#include "graph/graph.h"

namespace tenon::engine {

/// Throws `Error` if a tensor of this static graph, or an image with its padding, is far larger
/// than any memory of the device. A planner can then add and multiply sizes without overflow, and
/// keep tables that grow with them.
void check_sizes(const Graph& graph, Device device);

}  // namespace tenon::engine
