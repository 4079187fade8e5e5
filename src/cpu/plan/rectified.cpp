#include "cpu/plan/rectified.h"

#include <algorithm>

namespace tenon::cpu {
namespace {

/// How far back to look, in nodes and in instructions.
constexpr int kReach = 6;

bool rectifies(const Graph& graph, ValueId value, int reach);

bool rectifies(const Graph& graph, const Node& map, int position, int reach) {
  if (reach == 0) return false;
  const std::vector<expr::Instruction>& code = map.as<prim::Map>()->expr.code;
  const expr::Instruction& instruction = code[position];
  const auto operands = std::span(instruction.operands).first(expr::arity(instruction.op));
  const auto is_zero = [&](int operand) {
    return code[operand].op == expr::Op::constant && code[operand].real == 0;
  };
  const auto has_zeros = [&](int operand) { return rectifies(graph, map, operand, reach - 1); };
  const auto is_input_with_zeros = [&](int operand) {
    return code[operand].op == expr::Op::input && has_zeros(operand);
  };
  switch (instruction.op) {
    case expr::Op::input: {
      const ValueId input = map.inputs[instruction.integer];
      return graph.type(input).shape == graph.type(map.outputs[0]).shape &&
             rectifies(graph, input, reach - 1);
    }
    case expr::Op::max: return std::ranges::any_of(operands, is_zero);
    case expr::Op::min: return std::ranges::any_of(operands, has_zeros);
    // A gate on a rectified image, but not the clamp within a hard-swish, which is seldom 0.
    case expr::Op::multiply: return std::ranges::any_of(operands, is_input_with_zeros);
    default: return false;
  }
}

bool rectifies(const Graph& graph, ValueId value, int reach) {
  const Node* node = graph.producer(value);
  if (node == nullptr || reach == 0) return false;
  if (const auto* map = node->as<prim::Map>())
    return rectifies(graph, *node, static_cast<int>(map->expr.code.size()) - 1, reach);
  const bool moves = node->as<prim::Reshape>() || node->as<prim::Transpose>() ||
                     node->as<prim::Slice>() || node->as<prim::Concat>();
  return moves && rectifies(graph, node->inputs.back(), reach - 1);
}

}  // namespace

bool is_rectified(const Graph& graph, ValueId value) {
  return rectifies(graph, value, kReach);
}

}  // namespace tenon::cpu
