#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "expr/evaluate.h"
#include "graph/rewriter.h"
#include "passes/queries.h"
#include "passes/rewrites.h"

namespace tenon::passes {
namespace {

using expr::Op;

constexpr double kLargestHalf = 65504;
constexpr double kLeastNormalHalf = 0x1p-14;

bool fits(double value) {
  return !std::isfinite(value) || std::abs(value) <= kLargestHalf;
}

/// Whether the result stays in range, and is no step function, for the values of a trained network.
bool is_benign(const expr::Instruction& instruction, const expr::Expr& expr) {
  switch (instruction.op) {
    case Op::constant:
      return instruction.real == 0 ||
             (fits(instruction.real) && std::abs(instruction.real) >= kLeastNormalHalf);
    case Op::multiply: return instruction.operands[0] != instruction.operands[1];
    case Op::divide: return expr.code[instruction.operands[1]].op == Op::constant;
    case Op::input:
    case Op::negate:
    case Op::abs:
    case Op::tanh:
    case Op::erf:
    case Op::sigmoid:
    case Op::add:
    case Op::subtract:
    case Op::min:
    case Op::max:
    case Op::less:
    case Op::less_equal:
    case Op::select: return true;
    default: return false;
  }
}

/// Whether a primitive is as good on float16 operands as they are.
struct MayBeHalf {
  bool operator()(const auto& /*primitive*/) const { return true; }
  bool operator()(const prim::Map& map) const {
    return std::ranges::all_of(map.expr.code,
                               [&](const auto& each) { return is_benign(each, map.expr); });
  }
  bool operator()(const prim::Reduce& reduce) const {
    return reduce.kind != prim::Reduce::Kind::sum && reduce.kind != prim::Reduce::Kind::product;
  }
  bool operator()(const prim::Scatter& scatter) const {
    return scatter.combine == prim::Scatter::Combine::replace;
  }
  bool operator()(const prim::Nms& /*nms*/) const { return false; }
  bool operator()(const prim::If& /*choice*/) const { return false; }
  bool operator()(const prim::Loop& /*loop*/) const { return false; }
  bool operator()(const prim::BitCast& /*cast*/) const { return false; }
  // Its kernel was initialised for the types that it has.
  bool operator()(const prim::Custom& /*custom*/) const { return false; }
};

expr::Expr in_half(expr::Expr expr) {
  for (expr::Instruction& instruction : expr.code) {
    if (instruction.dtype != DType::f32) continue;
    if (instruction.op == Op::constant) {
      instruction = expr::fold(Op::cast, DType::f16, std::array{instruction});
    }
    instruction.dtype = DType::f16;
  }
  return expr;
}

bool multiplies(const Node& node) {
  return is_dot(node) || node.as<prim::Attention>() != nullptr;
}

/// Marks the values that some later product depends on. What follows the last ones, such as the
/// decoding of boxes, gains little from float16 and often needs the digits.
std::vector<bool> find_inner_values(const Graph& graph) {
  std::vector<bool> inner(graph.values.size());
  for (const Node& node : graph.nodes | std::views::reverse) {
    if (multiplies(node) || std::ranges::any_of(node.outputs, [&](int x) { return inner[x]; })) {
      for (const ValueId input : node.inputs) inner[input] = true;
    }
  }
  return inner;
}

class Halver {
 public:
  explicit Halver(const Graph& graph)
      : graph_(graph), inner_(find_inner_values(graph)), rewriter_(graph) {}

  Graph run() && {
    for (const Node& node : graph_.nodes) rewrite(node);
    for (const Port& output : graph_.outputs) {
      rewriter_.replace(output.value, operand(output.value, DType::f32));
    }
    return std::move(rewriter_).finish();
  }

 private:
  void rewrite(const Node& node) {
    rewriter_.begin(node);
    const bool half = is_half(node);
    std::vector<ValueId> inputs;
    inputs.reserve(node.inputs.size());
    for (const ValueId input : node.inputs) {
      inputs.push_back(half && is_mask(node, inputs.size())
                           ? half_mask(input)
                           : operand(input, half ? DType::f16 : DType::f32));
    }
    const auto* map = node.as<prim::Map>();
    rewriter_.replace(node, half && map != nullptr ? prim::Map{in_half(map->expr)} : node.primitive,
                      std::move(inputs));
  }

  static bool is_mask(const Node& node, size_t index) {
    return index == 3 && node.as<prim::Attention>() != nullptr;
  }

  /// Products turn to float16. Other nodes follow only if all their computed floats have.
  bool is_half(const Node& node) {
    bool has_single = false;
    bool has_half = false;
    for (size_t index = 0; index < node.inputs.size(); ++index) {
      const ValueId input = node.inputs[index];
      if (graph_.type(input).dtype != DType::f32 || is_mask(node, index)) continue;
      if (const Tensor* weights = graph_.constant(input)) {
        if (!std::ranges::all_of(weights->values<const float>(), fits)) return false;
      } else {
        const bool half = rewriter_.builder().dtype(rewriter_.translate(input)) == DType::f16;
        (half ? has_half : has_single) = true;
      }
    }
    if (multiplies(node)) return has_half || has_single;
    return has_half && !has_single && inner_[node.outputs.at(0)] &&
           std::visit(MayBeHalf{}, node.primitive);
  }

  /// An old value as a `dtype`, if it was float32.
  ValueId operand(ValueId old, DType dtype) {
    Builder& builder = rewriter_.builder();
    const ValueId value = rewriter_.translate(old);
    if (graph_.type(old).dtype != DType::f32 || builder.dtype(value) == dtype) return value;
    const auto [entry, is_new] = casts_.try_emplace(value);
    if (is_new) entry->second = builder.map({value}, [&](auto x) { return cast(x[0], dtype); });
    return entry->second;
  }

  /// A mask of -3e38 would become infinite, and a row that is all masked NaN.
  ValueId half_mask(ValueId old) {
    const auto [entry, is_new] = masks_.try_emplace(old);
    if (is_new) {
      entry->second = rewriter_.builder().map({operand(old, DType::f32)}, [](auto x) {
        return cast(max(x[0], -kLargestHalf / 2), DType::f16);
      });
    }
    return entry->second;
  }

  const Graph& graph_;
  const std::vector<bool> inner_;
  Rewriter rewriter_;
  /// A new value in the other of the two types.
  std::map<ValueId, ValueId> casts_;
  std::map<ValueId, ValueId> masks_;
};

}  // namespace

Graph to_half_precision(const Graph& graph) {
  return Halver(graph).run();
}

}  // namespace tenon::passes
