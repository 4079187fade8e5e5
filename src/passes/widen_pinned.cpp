#include <algorithm>

#include "graph/rewriter.h"
#include "passes/rewrites.h"

namespace tenon::passes {
namespace {

DType at_least(DType wide, DType dtype) {
  return is_float(dtype) && size_of(dtype) < size_of(wide) ? wide : dtype;
}

/// Whether the node's types follow from those of its inputs.
bool may_widen(const Node& node) {
  using namespace prim;
  const auto is_any_of = [&]<class... P>() { return (node.as<P>() || ...); };
  return is_any_of.operator()<Map, Conv, MatMul, Pool, Reduce, Softmax, Normalize, Attention,
                              Resize, Reshape, Transpose, Slice, Broadcast, Concat, Pad, Gather>();
}

Primitive widened(const Node& node, DType wide) {
  Primitive primitive = node.primitive;
  if (auto* map = std::get_if<prim::Map>(&primitive)) {
    std::vector<expr::Traced> inputs(node.inputs.size(), 0);
    for (expr::Instruction& instruction : map->expr.code) {
      instruction.dtype = at_least(wide, instruction.dtype);
      if (instruction.op != expr::Op::input) continue;
      inputs[instruction.integer] =
          expr::Traced::input(static_cast<int>(instruction.integer), instruction.dtype);
    }
    // Tracing it again drops the casts that have become idle.
    map->expr = finish(call(map->expr, inputs));
  }
  return primitive;
}

}  // namespace

Graph widen_pinned(const Graph& graph, const NodePatterns& pinned, DType wide, bool widen_outputs) {
  Rewriter rewriter(graph);
  Builder& builder = rewriter.builder();
  const auto operand = [&](ValueId old, bool widens) {
    const DType declared = graph.type(old).dtype;
    const DType dtype = widens ? at_least(wide, declared) : declared;
    const ValueId value = rewriter.translate(old);
    if (builder.dtype(value) == dtype) return value;
    return builder.map({value}, [&](auto x) { return cast(x[0], dtype); });
  };
  const auto is_pinned = [&](const Origin& origin) { return pinned.matches(origin.name); };

  for (const Node& node : graph.nodes) {
    rewriter.begin(node);
    const bool widens = may_widen(node) && std::ranges::any_of(node.origins, is_pinned);
    std::vector<ValueId> inputs;
    inputs.reserve(node.inputs.size());
    for (const ValueId input : node.inputs) inputs.push_back(operand(input, widens));
    rewriter.replace(node, widens ? widened(node, wide) : node.primitive, std::move(inputs));
  }
  for (const Port& output : graph.outputs) {
    if (!widen_outputs) rewriter.replace(output.value, operand(output.value, false));
  }
  return std::move(rewriter).finish();
}

}  // namespace tenon::passes
