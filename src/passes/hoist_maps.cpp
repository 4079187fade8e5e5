#include <ranges>

#include "passes/queries.h"
#include "passes/rewrites.h"
#include "passes/rule.h"

namespace tenon::passes {
namespace {

/// Nodes that only move elements, and the values that they start from.
struct Moves {
  /// Each stands before the producers of its inputs.
  std::vector<const Node*> nodes;
  std::vector<ValueId> sources;
};

bool moves_every_element(const Node& node) {
  return node.as<prim::Reshape>() != nullptr || node.as<prim::Transpose>() != nullptr ||
         node.as<prim::Concat>() != nullptr;
}

std::optional<Moves> find(const Graph& graph, const Uses& uses, const Node& map) {
  if (map.as<prim::Map>() == nullptr || map.inputs.size() != 1) return std::nullopt;
  Moves moves;
  std::vector<ValueId> pending = map.inputs;
  while (!pending.empty()) {
    const ValueId value = pending.back();
    pending.pop_back();
    const Node* producer = graph.producer(value);
    if (producer == nullptr || !uses.sole_reader(value)) return std::nullopt;
    if (moves_every_element(*producer)) {
      moves.nodes.push_back(producer);
      for (const ValueId input : producer->inputs) {
        if (!std::ranges::contains(pending, input)) pending.push_back(input);
      }
    } else if (takes_epilogue(*producer) || producer->as<prim::Map>() != nullptr) {
      moves.sources.push_back(value);
    } else {
      return std::nullopt;
    }
  }
  if (moves.nodes.empty()) return std::nullopt;
  return moves;
}

void replace(Rewriter& rewriter, const Node& map, const Moves& moves) {
  // Nothing else reads these values, so each can stand for the map of itself from here on.
  for (const ValueId source : moves.sources) {
    rewriter.replace(source, rewriter.builder().add(map.primitive, {rewriter.translate(source)}));
  }
  for (const Node* node : moves.nodes | std::views::reverse) rewriter.copy(*node);
  rewriter.replace(map.outputs[0], rewriter.translate(map.inputs[0]));
}

}  // namespace

Graph hoist_maps(Graph graph) {
  return apply_rule(std::move(graph), find, replace);
}

}  // namespace tenon::passes
