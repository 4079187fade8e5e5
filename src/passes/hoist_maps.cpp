#include <ranges>

#include "passes/queries.h"
#include "passes/rewrites.h"
#include "passes/rule.h"

namespace tenon::passes {
namespace {

/// From the `Map` back to the node that it can fuse with.
using Views = std::vector<const Node*>;

const Node* view_behind(const Graph& graph, const Uses& uses, ValueId value) {
  const Node* reshape = feeder<prim::Reshape>(graph, uses, value);
  return reshape != nullptr ? reshape : feeder<prim::Transpose>(graph, uses, value);
}

std::optional<Views> find(const Graph& graph, const Uses& uses, const Node& node) {
  if (node.as<prim::Map>() == nullptr || node.inputs.size() != 1) return std::nullopt;
  ValueId source = node.inputs[0];
  Views views;
  while (const Node* view = view_behind(graph, uses, source)) {
    views.push_back(view);
    source = view->inputs[0];
  }
  const Node* producer = graph.producer(source);
  if (views.empty() || producer == nullptr || !uses.sole_reader(source)) return std::nullopt;
  if (!takes_epilogue(*producer) && producer->as<prim::Map>() == nullptr) return std::nullopt;
  return views;
}

void replace(Rewriter& rewriter, const Node& map, const Views& views) {
  Builder& builder = rewriter.builder();
  ValueId value = builder.add(map.primitive, {rewriter.translate(views.back()->inputs[0])});
  for (const Node* view : views | std::views::reverse) {
    rewriter.begin(*view);
    value = builder.add(view->primitive, {value});
  }
  rewriter.replace(map.outputs[0], value);
}

}  // namespace

Graph hoist_maps(Graph graph) {
  return apply_rule(std::move(graph), find, replace);
}

}  // namespace tenon::passes
