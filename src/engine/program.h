#pragma once

#include <memory>
#include <vector>

#include "graph/graph.h"

namespace tenon::engine {

/// A part of a graph that becomes one static graph, and so one plan, once `symbols` have values.
struct Segment {
  /// Positions in the graph, in order. Nodes that follow from shapes alone are repeated in each
  /// segment that needs them, so that they fold there.
  std::vector<int> nodes;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  /// The ids of the symbols that are bound before the segment and that it depends on.
  std::vector<int64_t> symbols;
  /// Whether this is one `Nms` or `NonZero`, to be planned as `Backend::bounded` gives it.
  bool bounded = false;

  bool empty() const { return nodes.empty() && outputs.empty(); }
};

/// A graph, cut at the nodes that take a shape or a path from data, and at each `Loop` and `Seed`.
struct Program {
  struct Stage {
    Segment segment;
    /// The node that runs after the segment.
    const Node* cut = nullptr;
    /// `cut` alone, if it is an `Nms` or a `NonZero`, for a device that runs those itself.
    Segment selection;
    /// Set if `cut` is an `If`.
    std::unique_ptr<const Program> then_branch;
    std::unique_ptr<const Program> else_branch;
    /// Set if `cut` is a `Loop`.
    std::unique_ptr<const Program> body;
  };

  /// `source` must outlive the program.
  explicit Program(const Graph& source);

  const Graph& graph;
  std::vector<Stage> stages;
  /// Runs after the stages. Its outputs are the graph's, so it copies those made earlier.
  Segment last;
};

}  // namespace tenon::engine
