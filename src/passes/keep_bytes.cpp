#include <algorithm>
#include <cstring>

#include "base/dtype.h"
#include "expr/table.h"
#include "graph/rewriter.h"
#include "passes/queries.h"
#include "passes/rewrites.h"

namespace tenon::passes {
namespace {

/// The node's expression, if it is a `Map` of one input.
const expr::Expr* unary_map(const Node* node) {
  const auto* map = node != nullptr && node->inputs.size() == 1 ? node->as<prim::Map>() : nullptr;
  return map != nullptr ? &map->expr : nullptr;
}

/// A float32 value of the new graph as a function of bytes.
struct Dequantized {
  ValueId bytes;
  expr::Expr function;
  std::vector<Origin> origins;
};

class ByteKeeper {
 public:
  explicit ByteKeeper(const Graph& graph) : graph_(graph), uses_(graph), rewriter_(graph) {}

  Graph run() && {
    for (const Node& node : graph_.nodes) {
      rewriter_.begin(node);
      if (!move_bytes(node) && !quantize(node) && !dequantize_again(node)) rewriter_.copy(node);
    }
    return std::move(rewriter_).finish();
  }

 private:
  std::optional<Dequantized> dequantized(ValueId value) const {
    const Graph& graph = builder_.graph();
    const Node* node = graph.producer(value);
    const expr::Expr* function = unary_map(node);
    if (function == nullptr || function->dtype() != DType::f32 ||
        !is_byte(graph.type(node->inputs[0]).dtype)) {
      return std::nullopt;
    }
    return Dequantized{node->inputs[0], *function, node->origins};
  }

  /// A copy of the function for one reader alone, with which it can merge.
  ValueId apply(const Dequantized& x, ValueId bytes) {
    const std::vector<Origin> origins = builder_.origins();
    builder_.set_origins(x.origins);
    const ValueId result = builder_.add(prim::Map{x.function}, {bytes});
    builder_.set_origins(origins);
    return result;
  }

  /// Whether the node gives the same if it comes before the function.
  bool commutes(const Node& node, const Dequantized& x) const {
    if (const auto* pool = node.as<prim::Pool>()) {
      const DType dtype = builder_.dtype(x.bytes);
      const Tensor reals = tabulate(x.function, dtype);
      // The negative bytes come last in a table.
      if (dtype == DType::i8)
        std::ranges::rotate(reals.values<float>(), reals.values<float>().begin() + 128);
      return pool->kind == prim::Pool::Kind::max && std::ranges::is_sorted(reals.values<float>());
    }
    if (const auto* resize = node.as<prim::Resize>()) {
      return resize->mode == prim::Resize::Mode::nearest &&
             resize->coordinates != prim::Resize::Coordinates::crop_and_resize;
    }
    return node.as<prim::Reshape>() || node.as<prim::Transpose>() || node.as<prim::Slice>();
  }

  /// A node that only chooses among elements chooses among the bytes.
  bool move_bytes(const Node& node) {
    if (node.inputs.size() != 1) return false;
    const std::optional<Dequantized> x = dequantized(rewriter_.translate(node.inputs[0]));
    if (!x || !commutes(node, *x)) return false;
    rewriter_.replace(node.outputs[0], apply(*x, builder_.add(node.primitive, {x->bytes})));
    return true;
  }

  /// `function`, from float32 to bytes, of a new value. Bytes that it would restore stay as they
  /// are.
  ValueId quantized(const expr::Expr& function, ValueId value) {
    const std::optional<Dequantized> x = dequantized(value);
    if (!x) return builder_.add(prim::Map{function}, {value});
    if (builder_.dtype(x->bytes) == function.dtype()) {
      const Tensor before = expr::every_value(function.dtype());
      const Tensor after = tabulate(function, tabulate(x->function, before));
      if (std::memcmp(before.data(), after.data(), before.bytes()) == 0) return x->bytes;
    }
    return builder_.add(prim::Map{function}, {apply(*x, x->bytes)});
  }

  /// The parts of a `Concat` are quantised before they are joined.
  bool quantize(const Node& node) {
    const expr::Expr* function = unary_map(&node);
    if (function == nullptr || !is_byte(function->dtype()) ||
        graph_.type(node.inputs[0]).dtype != DType::f32) {
      return false;
    }
    const Node* concat = feeder<prim::Concat>(graph_, uses_, node.inputs[0]);
    std::vector<ValueId> parts = rewriter_.translate(concat ? concat->inputs : node.inputs);
    for (ValueId& part : parts) part = quantized(*function, part);
    if (concat != nullptr) rewriter_.begin(*concat);
    rewriter_.replace(node.outputs[0], concat ? builder_.add(concat->primitive, parts) : parts[0]);
    return true;
  }

  /// Each `Map` dequantises for itself, so that no floats are stored for several.
  bool dequantize_again(const Node& node) {
    if (node.as<prim::Map>() == nullptr) return false;
    std::vector<ValueId> inputs = rewriter_.translate(node.inputs);
    for (ValueId& input : inputs) {
      const std::optional<Dequantized> x = dequantized(input);
      if (x && x->function.code.size() <= kLongestDequantization) input = apply(*x, x->bytes);
    }
    rewriter_.replace(node, node.primitive, std::move(inputs));
    return true;
  }

  /// An input, its cast, and a subtraction and a multiplication with their constants.
  static constexpr size_t kLongestDequantization = 6;

  const Graph& graph_;
  const Uses uses_;
  Rewriter rewriter_;
  Builder& builder_ = rewriter_.builder();
};

}  // namespace

Graph keep_bytes(Graph graph) {
  const auto is_integer_dot = [&](const Node& node) {
    return is_dot(node) && is_byte(graph.type(node.inputs[0]).dtype);
  };
  if (std::ranges::none_of(graph.nodes, is_integer_dot)) return graph;
  return ByteKeeper(graph).run();
}

}  // namespace tenon::passes
