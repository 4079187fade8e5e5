#include <algorithm>

#include "passes/queries.h"
#include "passes/rewrites.h"
#include "passes/rule.h"
#include "passes/weights.h"

namespace tenon::passes {
namespace {

// Composing weights takes this many multiplications at most, so that loading stays quick.
constexpr int64_t kMostMultiplications = int64_t{1} << 25;

struct Match {
  const Node* first;
  /// Null if the layers are neighbours.
  const Node* mean;
};

bool is_mean_of_pixels(const Graph& graph, const Node& node) {
  const prim::Reduce& reduce = *node.as<prim::Reduce>();
  return reduce.kind == prim::Reduce::Kind::mean &&
         !std::ranges::contains(reduce.axes, graph.type(node.inputs[0]).rank() - 1);
}

std::optional<Match> find(const Graph& graph, const Uses& uses, const Node& node) {
  if (!is_pointwise_layer(graph, node)) return std::nullopt;
  const Node* mean = feeder<prim::Reduce>(graph, uses, node.inputs[0]);
  if (mean != nullptr && !is_mean_of_pixels(graph, *mean)) return std::nullopt;
  // Behind a mean, the first layer may stay for other readers.
  const Node* first = mean != nullptr ? produced_by<prim::Conv>(graph, mean->inputs[0])
                                      : feeder<prim::Conv>(graph, uses, node.inputs[0]);
  if (first == nullptr || !is_pointwise_layer(graph, *first)) return std::nullopt;

  const int64_t inputs = graph.constant(first->inputs[1])->shape()[1];
  const int64_t between = graph.constant(node.inputs[1])->shape()[1];
  const int64_t outputs = graph.constant(node.inputs[1])->shape()[0];
  if (between * outputs > kMostMultiplications / inputs) return std::nullopt;
  const bool saves =
      mean != nullptr ? inputs < between : inputs * outputs < between * (inputs + outputs);
  return saves ? std::optional(Match{first, mean}) : std::nullopt;
}

void replace(Rewriter& rewriter, const Node& node, const Match& match) {
  const Graph& graph = rewriter.old();
  Builder& builder = rewriter.builder();
  ValueId x = rewriter.translate(match.first->inputs[0]);
  if (match.mean != nullptr) {
    rewriter.begin(*match.mean);
    x = builder.add(match.mean->primitive, {x});
  }
  rewriter.begin(*match.first);
  rewriter.absorb(node);
  Weights weights = Weights::of(graph, node).value();
  weights.fold_before(Weights::of(graph, *match.first).value());
  rewriter.replace(node, node.primitive, weights.inputs(builder, x));
}

}  // namespace

Graph merge_pointwise_layers(Graph graph) {
  return apply_rule(std::move(graph), find, replace);
}

}  // namespace tenon::passes
