#include "passes/pattern.h"
#include "passes/rewrites.h"
#include "passes/rule.h"

namespace tenon::passes {
namespace {

enum Slot : uint8_t { kInput, kMaximum, kSum };

Pattern softmax_pattern(bool log) {
  using Kind = prim::Reduce::Kind;
  const Pattern x = Pattern::value().into(kInput);
  const Pattern shifted = x - Pattern::reduce(Kind::max, x).into(kMaximum);
  const Pattern power = Pattern::unary(expr::Op::exp, shifted);
  const Pattern sum = Pattern::reduce(Kind::sum, power).into(kSum);
  return log ? shifted - Pattern::unary(expr::Op::log, sum) : power / sum;
}

std::optional<Recognized> find(const Graph& graph, const Uses& /*uses*/, const Node& node) {
  static const Pattern plain = softmax_pattern(false);
  static const Pattern logarithm = softmax_pattern(true);
  if (node.as<prim::Map>() == nullptr) return std::nullopt;
  std::optional<Match> match = plain.match(graph, node.outputs[0]);
  const bool log = !match;
  if (log) match = logarithm.match(graph, node.outputs[0]);
  if (!match) return std::nullopt;

  const auto axes = [&](Slot slot) {
    return graph.producer(match->slots[slot].value)->as<prim::Reduce>()->axes;
  };
  const ValueId input = match->slots[kInput].value;
  if (axes(kSum).size() != 1 || axes(kSum) != axes(kMaximum) ||
      !is_float(graph.type(input).dtype) || graph.type(input) != graph.type(node.outputs[0])) {
    return std::nullopt;
  }
  return Recognized{prim::Softmax{axes(kSum).front(), log}, input, std::move(match->nodes)};
}

}  // namespace

Graph recognize_softmaxes(Graph graph) {
  return apply_rule(std::move(graph), find, replace_recognized);
}

}  // namespace tenon::passes
