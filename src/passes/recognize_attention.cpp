#include "passes/affine.h"
#include "passes/order.h"
#include "passes/pattern.h"
#include "passes/queries.h"
#include "passes/rewrites.h"
#include "passes/rule.h"

namespace tenon::passes {
namespace {

struct Attention {
  /// The operands of the product that gives the scores.
  Transposed left;
  Transposed right;
  ValueId values = -1;
  std::optional<ValueId> mask;
  double scale = 1;
  /// The scores have a row per key instead of one per query.
  bool scores_transposed = false;
  /// The values are the left operand of their product, so they and the result are transposed.
  bool result_transposed = false;
  /// Probabilities that are NaN count as 0, as PyTorch has it for queries that may see no key.
  bool guarded = false;
  std::vector<const Node*> nodes;
};

/// Walks back from the last product. Each step takes only nodes that nothing else reads.
class Search {
 public:
  Search(const Graph& graph, const Uses& uses) : graph_(graph), uses_(uses) {}

  /// `side` is the operand of `product` that should hold the probabilities.
  std::optional<Attention> from(const Node& product, int side) && {
    const int rank = graph_.type(product.outputs[0]).rank();
    if (!is_plain_product(product)) return std::nullopt;
    found_.values = product.inputs[1 - side];
    found_.result_transposed = side == 1;

    const auto [probabilities, order] = look_through_transpose(graph_, uses_, product.inputs[side]);
    if (order != identity_order(rank) && order != matrix_transpose_order(rank)) return std::nullopt;
    const int key_axis = order[rank - 1 - side];
    found_.scores_transposed = key_axis != rank - 1;

    found_.nodes = {&product};
    const Node* node = feeder<prim::Softmax>(graph_, uses_, probabilities);
    if (node == nullptr) node = take_guard(probabilities);
    if (node == nullptr) return std::nullopt;
    const prim::Softmax& softmax = *node->as<prim::Softmax>();
    if (softmax.log || softmax.axis != key_axis) return std::nullopt;
    found_.nodes.insert(found_.nodes.begin(), node);
    if (!take_masked_scores(node->inputs[0]) && !take_scores(node->inputs[0])) return std::nullopt;
    return std::move(found_);
  }

 private:
  bool is_plain_product(const Node& node) const {
    const Type& a = graph_.type(node.inputs[0]);
    return node.inputs.size() == 2 && a.dtype == DType::f32 &&
           a.rank() == graph_.type(node.inputs[1]).rank();
  }

  /// Gives the softmax behind the guard, or null.
  const Node* take_guard(ValueId value) {
    static const Pattern x = Pattern::value().into(0);
    static const Pattern guard = Pattern::select(is_nan(x), Pattern::number(0), x);
    const std::optional<Match> match =
        uses_.sole_reader(value) ? guard.match(graph_, value) : std::nullopt;
    if (!match) return nullptr;
    const auto is_private = [&](ValueId inner) {
      const auto is_guard = [&](int node) { return std::ranges::contains(match->nodes, node); };
      return inner == value ||
             (!uses_.is_output(inner) && std::ranges::all_of(uses_.readers(inner), is_guard));
    };
    for (const int position : match->nodes) {
      found_.nodes.push_back(&graph_.nodes[position]);
      if (!is_private(found_.nodes.back()->outputs[0])) return nullptr;
    }
    found_.guarded = true;
    const ValueId unguarded = match->slots[0].value;
    return is_private(unguarded) ? produced_by<prim::Softmax>(graph_, unguarded) : nullptr;
  }

  bool take_masked_scores(ValueId value) {
    static const Pattern sum = Pattern::value().into(0) + Pattern::value().into(1);
    const Node* node = feeder<prim::Map>(graph_, uses_, value);
    const std::optional<Match> match = node ? sum.match(graph_, value) : std::nullopt;
    if (!match || match->slots[0] == match->slots[1]) return false;
    for (const int side : {0, 1}) {
      const ValueId scores = match->slots[side].value;
      if (!is_broadcast(graph_.type(scores).shape, graph_.type(value).shape) &&
          take_scores(scores)) {
        found_.mask = match->slots[1 - side].value;
        found_.nodes.push_back(node);
        return true;
      }
    }
    return false;
  }

  /// Leaves no trace if it fails.
  bool take_scores(ValueId value) {
    const Attention before = found_;
    const Node* product = feeder<prim::MatMul>(graph_, uses_, take_scales(value));
    if (product == nullptr || !is_plain_product(*product)) {
      found_ = before;
      return false;
    }
    found_.nodes.push_back(product);
    found_.left = take_operand(product->inputs[0]);
    found_.right = take_operand(product->inputs[1]);
    return true;
  }

  /// Queries and keys may be scaled on either side of their transposition.
  Transposed take_operand(ValueId value) {
    Transposed operand = look_through_transpose(graph_, uses_, take_scales(value));
    operand.source = take_scales(operand.source);
    return operand;
  }

  /// The value before it was multiplied by positive constants.
  ValueId take_scales(ValueId value) {
    while (const Node* map = feeder<prim::Map>(graph_, uses_, value)) {
      const std::optional<AffineTail> tail = affine_tail(graph_, *map, 0, 1);
      const std::optional<ValueId> operand = tail ? bare_operand(*map, *tail) : std::nullopt;
      if (!tail || !operand || map->inputs.size() != 1) break;
      const Affine total = tail->channels[0].after({found_.scale, 0});
      if (total.shift != 0 || total.scale < 0 || !total.is_moderate()) break;
      found_.scale = total.scale;
      found_.nodes.push_back(map);
      value = *operand;
    }
    return value;
  }

  const Graph& graph_;
  const Uses& uses_;
  Attention found_;
};

std::optional<Attention> find(const Graph& graph, const Uses& uses, const Node& node) {
  if (node.as<prim::MatMul>() == nullptr) return std::nullopt;
  if (auto attention = Search(graph, uses).from(node, 0)) return attention;
  return Search(graph, uses).from(node, 1);
}

/// A row of probabilities is NaN as a whole or not at all, and so then is its row of the result.
/// Zeros in its place give the sum of 0 times each value, which is NaN in just those columns whose
/// values could cause a NaN themselves.
ValueId with_guard(Builder& builder, ValueId result, ValueId values) {
  const ValueId products = builder.map({values}, [](auto x) { return x[0] * 0; });
  const prim::Reduce sum{prim::Reduce::Kind::sum, {builder.rank(values) - 2}};
  return builder.map({result, builder.add(sum, {products})}, [](auto x) {
    return where(x[0] == x[0], x[0], x[1]);  // NOLINT(misc-redundant-expression)
  });
}

void replace(Rewriter& rewriter, const Node& node, const Attention& attention) {
  Builder& builder = rewriter.builder();
  const auto transposed_if = [&](bool condition, ValueId x) {
    return condition ? transpose(builder, x, matrix_transpose_order(builder.rank(x))) : x;
  };
  const auto operand = [&](const Transposed& x) {
    return transpose(builder, rewriter.translate(x.source), x.order);
  };
  rewriter.begin(*attention.nodes[0]);
  for (const Node* part : attention.nodes) rewriter.absorb(*part);

  std::vector<ValueId> inputs{
      operand(attention.left), transposed_if(true, operand(attention.right)),
      transposed_if(attention.result_transposed, rewriter.translate(attention.values))};
  if (attention.scores_transposed) std::swap(inputs[0], inputs[1]);
  if (attention.mask) {
    inputs.push_back(
        transposed_if(attention.scores_transposed, rewriter.translate(*attention.mask)));
  }
  ValueId result = builder.add(prim::Attention{static_cast<float>(attention.scale)}, inputs);
  if (attention.guarded) result = with_guard(builder, result, inputs[2]);
  rewriter.replace(node.outputs[0], transposed_if(attention.result_transposed, result));
}

}  // namespace

Graph recognize_attention(Graph graph) {
  return apply_rule(std::move(graph), find, replace);
}

}  // namespace tenon::passes
