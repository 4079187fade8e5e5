#include <algorithm>

#include "passes/order.h"
#include "passes/queries.h"
#include "passes/rewrites.h"
#include "passes/rule.h"
#include "passes/weights.h"

namespace tenon::passes {
namespace {

struct Fold {
  Weights weights;
  const Node* map = nullptr;
  AffineTail tail;
  /// From the map's result to the layer's input.
  Order order;
};

std::optional<Fold> find(const Graph& graph, const Uses& uses, const Node& layer) {
  const std::optional<Weights> weights = Weights::of(graph, layer);
  if (!weights) return std::nullopt;
  const Transposed input = look_through_transpose(graph, uses, layer.inputs[0]);
  const Node* map = feeder<prim::Map>(graph, uses, input.source);
  if (map == nullptr) return std::nullopt;
  const int axis = input.order.back();
  auto tail = affine_tail(graph, *map, axis, weights->input_channels());
  if (!tail) return std::nullopt;

  // Padding is not shifted. Folding the scale alone would only turn a multiply-add into an add.
  const auto* conv = layer.as<prim::Conv>();
  const auto shifts = [](const Affine& affine) { return affine.shift != 0; };
  const bool is_padded = conv != nullptr && !is_unpadded(*conv);
  // Most integers lie near their zero point, so their sums would cancel against the bias.
  const auto& code = map->as<prim::Map>()->expr.code;
  const expr::Instruction& core = code[tail->core];
  const bool of_integers = core.op == expr::Op::cast && !is_float(code[core.operands[0]].dtype);
  if ((is_padded || of_integers) && std::ranges::any_of(tail->channels, shifts)) {
    return std::nullopt;
  }
  // The constants of the tail may be all that gives the result its channels.
  const auto has_channels = [&](ValueId x) {
    return graph.constant(x) == nullptr && graph.type(x).shape[axis] == weights->input_channels();
  };
  if (std::ranges::none_of(map->inputs, has_channels)) return std::nullopt;
  // As an epilogue it costs next to nothing, which is not worth a copy of a transformer's weights.
  const std::optional<ValueId> operand = bare_operand(*map, *tail);
  if (operand && feeder<prim::Normalize>(graph, uses, *operand) != nullptr) return std::nullopt;

  return Fold{*weights, map, std::move(*tail), input.order};
}

void replace(Rewriter& rewriter, const Node& layer, const Fold& fold) {
  Builder& builder = rewriter.builder();
  expr::Expr core = fold.map->as<prim::Map>()->expr;
  core.code.resize(fold.tail.core + 1);
  rewriter.begin(*fold.map);
  const ValueId x = builder.map(rewriter.translate(fold.map->inputs),
                                [&](auto operands) { return expr::call(core, operands); });

  Weights weights = fold.weights;
  weights.fold_before(fold.tail.channels);
  rewriter.begin(layer);
  if (bare_operand(*fold.map, fold.tail)) rewriter.absorb(*fold.map);
  rewriter.replace(layer, layer.primitive,
                   weights.inputs(builder, transpose(builder, x, fold.order)));
}

}  // namespace

Graph fold_input_scales(Graph graph) {
  return apply_rule(std::move(graph), find, replace);
}

}  // namespace tenon::passes
