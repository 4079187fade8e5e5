#include "engine/specialize.h"

#include <unordered_map>

#include "base/fail.h"
#include "engine/host.h"
#include "graph/builder.h"

namespace tenon::engine {
namespace {

using Computed = std::unordered_map<ValueId, Tensor>;

/// The elements of a value of a static graph that depends on no input. Most are constants already,
/// but the builder leaves large results to the back end.
Tensor compute(const Graph& graph, ValueId value, Computed& computed) {
  if (const Tensor* constant = graph.constant(value)) return *constant;
  if (!computed.contains(value)) {
    const Node& node = *graph.producer(value);
    std::vector<Tensor> inputs;
    inputs.reserve(node.inputs.size());
    for (const ValueId input : node.inputs) inputs.push_back(compute(graph, input, computed));
    Bindings none;
    const std::vector<Tensor> outputs = run_on_host(graph, node, inputs, none);
    for (size_t i = 0; i < outputs.size(); ++i) computed.emplace(node.outputs[i], outputs[i]);
  }
  return computed.at(value);
}

/// Copies nodes of one graph into a builder that it shares with the graphs around and inside it.
class Copier {
 public:
  Copier(const Graph& graph, Builder& builder, Bindings& bindings)
      : graph_(graph), builder_(builder), bindings_(bindings), copies_(graph.values.size(), -1) {}

  void add_input(ValueId value) {
    Type type = graph_.type(value);
    for (Dim& dim : type.shape) dim = dim.substitute(bindings_);
    copies_[value] = builder_.input(std::to_string(value), std::move(type));
  }

  void add_output(ValueId value) { builder_.output(std::to_string(value), copy_of(value)); }

  void copy(const Node& node) {
    const auto add = [&] {
      if (const auto* choice = node.as<prim::If>()) return add_branch(node, *choice);
      if (!symbols_bound(node.primitive).empty()) return add_results(node);
      return add_primitive(node);
    };
    const std::vector<ValueId> outputs = with_context([&] { return describe(node.origins); }, add);
    for (size_t i = 0; i < outputs.size(); ++i) copies_[node.outputs[i]] = outputs[i];
  }

 private:
  ValueId copy_of(ValueId value) {
    if (const Tensor* constant = graph_.constant(value); constant && copies_[value] < 0) {
      copies_[value] = builder_.constant(*constant, graph_.type(value).quantization);
    }
    return copies_[value];
  }

  Tensor elements_of(ValueId value) {
    Computed computed;
    return compute(builder_.graph(), copy_of(value), computed);
  }

  std::vector<ValueId> add_primitive(const Node& node) {
    std::vector<ValueId> inputs = node.inputs;
    for (ValueId& input : inputs) input = copy_of(input);
    builder_.set_origins(node.origins);
    return builder_.add_node(substitute(node.primitive, bindings_), std::move(inputs));
  }

  /// Runs a node that binds symbols. Inside a segment, its inputs follow from shapes.
  std::vector<ValueId> add_results(const Node& node) {
    std::vector<Tensor> inputs;
    inputs.reserve(node.inputs.size());
    for (const ValueId input : node.inputs) inputs.push_back(elements_of(input));
    std::vector<ValueId> outputs;
    for (Tensor& result : run_on_host(graph_, node, inputs, bindings_)) {
      outputs.push_back(builder_.constant(std::move(result)));
    }
    return outputs;
  }

  /// Puts the chosen branch in the place of an `If`, whose condition follows from shapes.
  std::vector<ValueId> add_branch(const Node& node, const prim::If& choice) {
    const Graph& branch =
        is_true(elements_of(node.inputs[0])) ? *choice.then_branch : *choice.else_branch;
    Copier inner(branch, builder_, bindings_);
    for (size_t i = 0; i < branch.inputs.size(); ++i) {
      inner.copies_[branch.inputs[i].value] = copy_of(node.inputs[i + 1]);
    }
    for (const Node& inner_node : branch.nodes) inner.copy(inner_node);

    std::vector<ValueId> outputs(branch.outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
      outputs[i] = inner.copy_of(branch.outputs[i].value);
      bind_output(graph_, node, i, to_shape(builder_.shape(outputs[i])), bindings_);
    }
    return outputs;
  }

  const Graph& graph_;
  Builder& builder_;
  Bindings& bindings_;
  /// By value of `graph_`; -1 until it has been copied.
  std::vector<ValueId> copies_;
};

}  // namespace

Graph specialize(const Graph& graph, const Segment& segment, Bindings& bindings) {
  Builder builder;
  Copier copier(graph, builder, bindings);
  for (const ValueId input : segment.inputs) copier.add_input(input);
  for (const int position : segment.nodes) copier.copy(graph.nodes[position]);
  for (const ValueId output : segment.outputs) copier.add_output(output);
  return std::move(builder).finish();
}

}  // namespace tenon::engine
