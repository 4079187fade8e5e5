#include "passes/order.h"
#include "passes/queries.h"
#include "passes/rewrites.h"
#include "passes/rule.h"

namespace tenon::passes {
namespace {

struct Fold {
  const Node* pad = nullptr;
  /// From the padded value to the convolution's input.
  Order order;
  prim::Conv conv;
};

std::optional<Fold> find(const Graph& graph, const Uses& uses, const Node& node) {
  const auto* conv = node.as<prim::Conv>();
  if (conv == nullptr || conv->transposed) return std::nullopt;
  const Transposed input = look_through_transpose(graph, uses, node.inputs[0]);
  const Node* producer = produced_by<prim::Pad>(graph, input.source);
  if (producer == nullptr) return std::nullopt;

  const prim::Pad& pad = *producer->as<prim::Pad>();
  const Tensor* fill = graph.constant(producer->inputs[1]);
  if (pad.mode != prim::Pad::Mode::constant || fill == nullptr || fill->dtype() != DType::f32 ||
      fill->values<const float>()[0] != 0) {
    return std::nullopt;
  }
  for (const int axis : {input.order.front(), input.order.back()}) {
    if (pad.before[axis] != 0 || pad.after[axis] != 0) return std::nullopt;
  }

  Fold fold{producer, input.order, *conv};
  for (size_t i = 0; i < conv->windows.size(); ++i) {
    prim::Window& window = fold.conv.windows[i];
    window.pad_before = window.pad_before + pad.before[input.order[i + 1]];
    window.pad_after = window.pad_after + pad.after[input.order[i + 1]];
  }
  return fold;
}

void replace(Rewriter& rewriter, const Node& node, const Fold& fold) {
  rewriter.absorb(*fold.pad);
  std::vector<ValueId> inputs = rewriter.translate(node.inputs);
  inputs[0] = transpose(rewriter.builder(), rewriter.translate(fold.pad->inputs[0]), fold.order);
  rewriter.replace(node, fold.conv, std::move(inputs));
}

}  // namespace

Graph fold_pads(Graph graph) {
  return apply_rule(std::move(graph), find, replace);
}

}  // namespace tenon::passes
