#include <algorithm>
#include <unordered_set>

#include "base/fail.h"
#include "expr/typing.h"
#include "graph/graph.h"
#include "graph/rules/rules.h"
#include "graph/symbols.h"

namespace tenon {
namespace {

class Verifier {
 public:
  /// `symbols` are those that the graphs around this one have bound.
  Verifier(const Graph& graph, std::unordered_set<int64_t> symbols)
      : graph_(graph), defined_(graph.values.size()), symbols_(std::move(symbols)) {}

  void run() {
    for (ValueId value = 0; value < std::ssize(graph_.values); ++value) {
      if (graph_.constant(value) != nullptr) define_constant(value);
    }
    for (const Port& input : graph_.inputs) {
      with_context([&] { return fmt::format("input '{}'", input.name); },
                   [&] { define_input(input.value); });
    }
    for (int position = 0; position < std::ssize(graph_.nodes); ++position) {
      const Node& node = graph_.nodes[position];
      const auto where = [&] {
        return fmt::format("{} at position {}, from {}", name_of(node.primitive), position,
                           describe(node.origins));
      };
      with_context(where, [&] { check_node(node, position); });
    }
    for (const Port& output : graph_.outputs) {
      with_context([&] { return fmt::format("output '{}'", output.name); },
                   [&] { check_defined(output.value); });
    }
  }

 private:
  void check_exists(ValueId value) const {
    if (value < 0 || value >= std::ssize(graph_.values)) invalid("there is no value %{}", value);
  }

  void check_defined(ValueId value) const {
    check_exists(value);
    if (!defined_[value]) invalid("%{} is read before it is defined", value);
  }

  void define(ValueId value, int producer) {
    check_exists(value);
    if (defined_[value]) invalid("%{} is defined twice", value);
    if (graph_.values[value].producer != producer) {
      invalid("%{} names {} as its producer, not {}", value, graph_.values[value].producer,
              producer);
    }
    rules::check_type(graph_.type(value));
    defined_[value] = true;
  }

  void define_constant(ValueId value) {
    define(value, -1);
    const Tensor& tensor = *graph_.constant(value);
    const Type& type = graph_.type(value);
    if (tensor.dtype() != type.dtype || to_dims(tensor.shape()) != type.shape) {
      invalid("the constant %{} is {}{}, but its type is {}", value, name_of(tensor.dtype()),
              tensor.shape(), to_string(type));
    }
  }

  void define_input(ValueId value) {
    define(value, -1);
    std::vector<int64_t> ids;
    collect_symbols(graph_.type(value), ids);
    symbols_.insert(ids.begin(), ids.end());
  }

  void check_node(const Node& node, int position) {
    std::vector<const Type*> inputs;
    for (const ValueId input : node.inputs) {
      check_defined(input);
      inputs.push_back(&graph_.type(input));
    }
    if (const auto* map = node.as<prim::Map>()) expr::verify(map->expr);
    if (const auto* branches = node.as<prim::If>()) {
      check_subgraph("the then branch", branches->then_branch.get());
      check_subgraph("the else branch", branches->else_branch.get());
    }
    if (const auto* loop = node.as<prim::Loop>()) check_subgraph("the body", loop->body.get());

    const std::vector<Type> types = infer(node.primitive, inputs);
    if (types.size() != node.outputs.size()) {
      invalid("it has {} outputs, not {}", node.outputs.size(), types.size());
    }
    for (size_t i = 0; i < types.size(); ++i) {
      define(node.outputs[i], position);
      if (graph_.type(node.outputs[i]) != types[i]) {
        invalid("output {} is {}, but the shape rule gives {}", i,
                to_string(graph_.type(node.outputs[i])), to_string(types[i]));
      }
    }
    check_symbols(node);
  }

  void check_subgraph(std::string_view name, const Graph* inner) const {
    if (inner == nullptr) invalid("{} is missing", name);
    with_context([&] { return fmt::format("in {}", name); },
                 [&] { Verifier(*inner, symbols_).run(); });
  }

  void check_symbols(const Node& node) {
    for (const int64_t id : symbols_used(node.primitive)) {
      if (!symbols_.contains(id)) invalid("it uses a symbol before that is bound");
    }
    for (const Symbol& symbol : symbols_bound(node.primitive)) {
      if (!symbols_.insert(symbol.id).second) invalid("the symbol {} is bound twice", symbol.name);
    }
  }

  const Graph& graph_;
  std::vector<bool> defined_;
  std::unordered_set<int64_t> symbols_;
};

}  // namespace

void verify(const Graph& graph) {
  Verifier(graph, {}).run();
}

}  // namespace tenon
