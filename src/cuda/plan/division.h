#pragma once

#include <optional>
#include <vector>

#include "base/arithmetic.h"
#include "cuda/target.h"
#include "graph/graph.h"
#include "layout/buffer.h"

namespace tenon::cuda {

/// A graph with symbols, cut into parts that run one after another but can be planned all at once.
/// The cuts split no fusion of generic kernels, and values cross them in their stored types.
struct Division {
  /// A tensor that a part reads or writes: a port of the whole graph, or one between parts.
  struct Handover {
    /// Without a size, and for a temporary without a position.
    Buffer buffer;
    DType dtype = DType::f32;
    Dims shape;
    /// The parts from its writer to its last reader.
    Interval life;
  };
  struct Part {
    Graph graph;
    /// The handovers of the graph's inputs, and then those of its outputs.
    std::vector<BufferId> ports;
    std::vector<DType> port_types;
  };

  std::vector<Part> parts;
  std::vector<Handover> handovers;
};

/// Nothing if there is no place to cut, or if the graph has control flow, plugins, or nodes that
/// bind symbols.
std::optional<Division> divide(const Graph& graph, Precision precision);

/// The static graph for these sizes. The shape rules run again, and an error names the node.
Graph with_sizes(const Graph& graph, const Bindings& bindings);

}  // namespace tenon::cuda
