#include "passes/pattern.h"
#include "passes/rewrites.h"
#include "passes/rule.h"

namespace tenon::passes {
namespace {

enum Slot : uint8_t { kInput, kMean, kVariance, kEpsilon };

Pattern layer_norm_pattern() {
  const Pattern x = Pattern::value().into(kInput);
  const Pattern centered = x - mean(x).into(kMean);
  const Pattern variance = mean(pow(centered, 2) | centered * centered).into(kVariance);
  const Pattern spread = variance + Pattern::number().into(kEpsilon);
  const Pattern deviation = sqrt(spread) | pow(spread, 0.5);
  return centered / deviation | centered * (Pattern::number(1) / deviation | pow(spread, -0.5));
}

std::optional<Recognized> find(const Graph& graph, const Uses& /*uses*/, const Node& node) {
  static const Pattern pattern = layer_norm_pattern();
  if (node.as<prim::Map>() == nullptr) return std::nullopt;
  std::optional<Match> match = pattern.match(graph, node.outputs[0]);
  if (!match) return std::nullopt;

  const auto axes = [&](Slot slot) {
    return graph.producer(match->slots[slot].value)->as<prim::Reduce>()->axes;
  };
  const ValueId input = match->slots[kInput].value;
  const double epsilon = instruction_of(graph, match->slots[kEpsilon])->real;
  if (axes(kMean) != axes(kVariance) || epsilon < 0 || graph.type(input).dtype != DType::f32 ||
      graph.type(input) != graph.type(node.outputs[0])) {
    return std::nullopt;
  }
  return Recognized{prim::Normalize{axes(kMean), static_cast<float>(epsilon)}, input,
                    std::move(match->nodes)};
}

}  // namespace

Graph recognize_layer_norms(Graph graph) {
  return apply_rule(std::move(graph), find, replace_recognized);
}

}  // namespace tenon::passes
