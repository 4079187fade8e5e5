#pragma once

#include <algorithm>
#include <vector>

#include "graph/rewriter.h"

namespace tenon::passes {

/// Applies a local rule throughout a graph. `find(graph, uses, node)` gives an optional match, and
/// `apply(rewriter, node, match)` adds what replaces the node. It may replace the outputs of later
/// nodes too, which are then skipped. A graph with no match is not rebuilt.
template <class Find, class Apply>
Graph apply_rule(Graph graph, const Find& find, const Apply& apply) {
  const Uses uses(graph);
  std::vector<decltype(find(graph, uses, graph.nodes.front()))> matches;
  matches.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes) matches.push_back(find(graph, uses, node));
  if (std::ranges::none_of(matches, [](const auto& match) { return match.has_value(); })) {
    return graph;
  }

  Rewriter rewriter(graph);
  for (size_t position = 0; position < graph.nodes.size(); ++position) {
    const Node& node = graph.nodes[position];
    if (!node.outputs.empty() && rewriter.has(node.outputs[0])) continue;
    if (const auto& match = matches[position]) {
      rewriter.begin(node);
      apply(rewriter, node, *match);
    } else {
      rewriter.copy(node);
    }
  }
  return std::move(rewriter).finish();
}

}  // namespace tenon::passes
