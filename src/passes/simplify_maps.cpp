#include <algorithm>
#include <ranges>

#include "expr/algebra.h"
#include "passes/affine.h"
#include "passes/queries.h"
#include "passes/rewrites.h"
#include "passes/rule.h"

namespace tenon::passes {
namespace {

using expr::Op;

/// Marks the values whose last bit matters to a later `Map`, as x / 3 does to a floor. Nobody can
/// rely on the last bit of a long sum, so the marks stop at those.
std::vector<bool> find_exact_values(const Graph& graph) {
  std::vector<bool> exact(graph.values.size());
  for (const Node& node : graph.nodes | std::views::reverse) {
    const bool result = std::ranges::any_of(node.outputs, [&](ValueId x) { return exact[x]; });
    if (const auto* map = node.as<prim::Map>()) {
      const std::vector<bool> inside = find_exact(map->expr, result);
      for (size_t position = 0; position < inside.size(); ++position) {
        const expr::Instruction& instruction = map->expr.code[position];
        if (inside[position] && instruction.op == Op::input) {
          exact[node.inputs[instruction.integer]] = true;
        }
      }
    } else if (result && !is_dot(node) && node.as<prim::Attention>() == nullptr) {
      for (const ValueId input : node.inputs) exact[input] = true;
    }
  }
  return exact;
}

struct Simpler {
  expr::Expr expr;
  /// The operands that the expression now wants the reciprocals of.
  std::vector<int64_t> inverted;
};

/// Turns divisions by constant operands into multiplications, where they have no other use.
Simpler invert_divisors(const Graph& graph, const Node& map, const std::vector<bool>& exact) {
  Simpler result{map.as<prim::Map>()->expr, {}};
  std::vector<expr::Instruction>& code = result.expr.code;
  const auto uses_of = [&](int position) {
    int64_t count = 0;
    for (const auto& instruction : code)
      count += std::ranges::count(instruction.operands, position);
    return count;
  };
  for (size_t position = 0; position < code.size(); ++position) {
    expr::Instruction& division = code[position];
    if (division.op != Op::divide || division.dtype != DType::f32 || exact[position]) continue;
    const expr::Instruction& divisor = code[division.operands[1]];
    if (divisor.op != Op::input || uses_of(division.operands[1]) != 1) continue;
    const Tensor* tensor = graph.constant(map.inputs[divisor.integer]);
    const auto is_moderate = [](float value) { return Affine{value, 0}.is_moderate(); };
    if (tensor != nullptr && std::ranges::all_of(tensor->values<const float>(), is_moderate)) {
      division.op = Op::multiply;
      result.inverted.push_back(divisor.integer);
    }
  }
  return result;
}

void replace(Rewriter& rewriter, const Node& node, const Simpler& simpler) {
  std::vector<ValueId> inputs = rewriter.translate(node.inputs);
  for (const int64_t index : simpler.inverted) {
    inputs[index] = rewriter.builder().map({inputs[index]}, [](auto x) { return 1 / x[0]; });
  }
  rewriter.replace(node, prim::Map{simpler.expr}, std::move(inputs));
}

}  // namespace

Graph simplify_maps(Graph graph) {
  const std::vector<bool> exact_values = find_exact_values(graph);
  const auto find = [&](const Graph& old, const Uses& /*uses*/,
                        const Node& node) -> std::optional<Simpler> {
    const auto* map = node.as<prim::Map>();
    if (map == nullptr) return std::nullopt;
    const std::vector<bool> exact = find_exact(map->expr, exact_values[node.outputs[0]]);
    Simpler simpler = invert_divisors(old, node, exact);
    simpler.expr = simplify(simpler.expr, exact);
    if (simpler.expr == map->expr) return std::nullopt;
    return simpler;
  };
  return apply_rule(std::move(graph), find, replace);
}

}  // namespace tenon::passes
