#include "cuda/plan/storage.h"

#include <algorithm>
#include <ranges>

namespace tenon::cuda {
namespace {

bool moves_elements(const Node& node, size_t index) {
  return node.as<prim::Concat>() != nullptr ||
         (index == 0 && is_any_of<prim::Reshape, prim::Transpose, prim::Slice, prim::Broadcast,
                                  prim::Pad, prim::Gather>(node));
}

/// Whether rounding input `index` does about as much harm as rounding the node's result.
bool passes_rounding(const Graph& graph, const Node& node, size_t index) {
  if (const auto* map = node.as<prim::Map>()) {
    // A softmax that is spelled out has an exponential, and a repeated operand is often a
    // statistic.
    const auto magnifies = [](const expr::Instruction& instruction) {
      return instruction.op == expr::Op::exp || instruction.op == expr::Op::sin ||
             instruction.op == expr::Op::cos || instruction.op == expr::Op::cast;
    };
    return std::ranges::none_of(map->expr.code, magnifies) &&
           graph.type(node.inputs[index]).shape == graph.type(node.outputs[0]).shape;
  }
  return moves_elements(node, index) ||
         (index == 0 && is_any_of<prim::Pool, prim::Resize, prim::Normalize>(node));
}

/// Whether the node needs the range or the digits of input `index`, whatever else reads that.
bool is_sensitive(const Node& node, size_t index) {
  const auto* reduce = node.as<prim::Reduce>();
  return is_any_of<prim::Softmax, prim::TopK, prim::Nms, prim::NonZero, prim::BitCast>(node) ||
         (node.as<prim::Attention>() != nullptr && index == 3) ||
         (reduce != nullptr && reduce->kind >= prim::Reduce::Kind::argmax);
}

size_t dot_operands(const Node& node) {
  if (node.as<prim::Attention>()) return 3;
  return is_any_of<prim::Conv, prim::MatMul>(node) ? 2 : 0;
}

}  // namespace

std::vector<bool> values_to_halve(const Graph& graph, Precision precision,
                                  std::span<const DType> port_types) {
  std::vector<bool> halved(graph.values.size());
  if (precision != Precision::half) return halved;
  for (size_t port = graph.inputs.size(); port < port_types.size(); ++port) {
    const ValueId output = graph.outputs[port - graph.inputs.size()].value;
    halved[output] = port_types[port] != graph.type(output).dtype;
  }
  std::vector<bool> sensitive(graph.values.size());
  for (const Node& node : graph.nodes | std::views::reverse) {
    const ValueId result = node.outputs[0];
    for (size_t index = 0; index < node.inputs.size(); ++index) {
      const ValueId input = node.inputs[index];
      if (is_sensitive(node, index) || (sensitive[result] && moves_elements(node, index)))
        sensitive[input] = true;
      const bool reaches_dot =
          index < dot_operands(node) || (halved[result] && passes_rounding(graph, node, index));
      halved[input] = (halved[input] || reaches_dot) && !sensitive[input] &&
                      graph.type(input).dtype == DType::f32;
    }
  }
  return halved;
}

}  // namespace tenon::cuda
