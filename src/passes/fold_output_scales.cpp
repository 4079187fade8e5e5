#include <algorithm>

#include "passes/rewrites.h"
#include "passes/rule.h"
#include "passes/weights.h"

namespace tenon::passes {
namespace {

/// The `Map`s after a layer, and the one function per channel that they amount to.
struct Chain {
  Weights weights;
  std::vector<const Node*> maps;
  std::vector<Affine> channels;
};

std::optional<Chain> find(const Graph& graph, const Uses& uses, const Node& layer) {
  const std::optional<Weights> weights = Weights::of(graph, layer);
  if (!weights) return std::nullopt;
  const int64_t count = weights->output_channels();
  Chain chain{*weights, {}, std::vector<Affine>(count)};

  ValueId value = layer.outputs[0];
  while (const std::optional<int> reader = uses.sole_reader(value)) {
    const Node& map = graph.nodes[*reader];
    if (map.as<prim::Map>() == nullptr || graph.type(map.outputs[0]) != graph.type(value)) break;
    auto tail = affine_tail(graph, map, graph.type(value).rank() - 1, count);
    if (!tail || bare_operand(map, *tail) != value) break;
    for (int64_t c = 0; c < count; ++c) {
      tail->channels[c] = tail->channels[c].after(chain.channels[c]);
    }
    if (!std::ranges::all_of(tail->channels, &Affine::fits_weights)) break;
    chain.channels = std::move(tail->channels);
    chain.maps.push_back(&map);
    value = map.outputs[0];
  }
  if (chain.maps.empty()) return std::nullopt;
  return chain;
}

void replace(Rewriter& rewriter, const Node& layer, const Chain& chain) {
  Weights weights = chain.weights;
  weights.fold_after(chain.channels);
  for (const Node* map : chain.maps) rewriter.absorb(*map);
  Builder& builder = rewriter.builder();
  const ValueId result =
      builder.add(layer.primitive, weights.inputs(builder, rewriter.translate(layer.inputs[0])));
  for (const Node* map : chain.maps) rewriter.replace(map->outputs[0], result);
}

}  // namespace

Graph fold_output_scales(Graph graph) {
  return apply_rule(std::move(graph), find, replace);
}

}  // namespace tenon::passes
