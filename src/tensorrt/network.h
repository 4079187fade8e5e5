#pragma once

#include "graph/graph.h"
#include "tensorrt/component.h"

namespace tenon::tensorrt {

/// A static graph as TensorRT is to see it.
struct Network {
  /// Names ports by their positions, and gives plugins names that no standard operator has: the
  /// parser would take its own operator of that name, whatever the domain.
  explicit Network(Graph source);

  Graph graph;
  Interface interface;
};

/// False for a graph that selects boxes or indices, has an empty port, or only copies.
bool suits_tensorrt(const Graph& graph);

}  // namespace tenon::tensorrt
