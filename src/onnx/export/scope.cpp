#include "onnx/export/scope.h"

#include <algorithm>

#include "graph/reference/arrays.h"
#include "onnx/export/operators.h"

namespace tenon::exporter {
namespace {

using passes::identity_order;
using passes::inverse;
using passes::permuted;

// The first in which every operator that takes floats takes bfloat16.
constexpr int64_t kBfloat16Opset = 22;

Results as_results(Results results) {
  return results;
}
Results as_results(Held held) {
  return {std::move(held)};
}
Results as_results(Name name) {
  return {Held{std::move(name)}};
}

}  // namespace

Scope::Scope(const Graph& graph, Emitter out, bool is_main)
    : graph_(graph), out_(std::move(out)), is_main_(is_main), held_(graph.values.size()) {}

ops::Body Scope::write(const Graph& graph, Document& document) {
  Names inputs;
  for (const Port& port : graph.inputs) inputs.push_back(port.name);
  return Scope(graph, Emitter(document), true).run(inputs);
}

ops::Body Scope::subgraph(const Graph& graph, const Names& inputs) {
  return Scope(graph, out_.branch(), false).run(inputs);
}

ops::Body Scope::run(const Names& inputs) && {
  if (std::ranges::any_of(graph_.values, [](auto& x) { return x.type.dtype == DType::bf16; })) {
    out_.document().require("", kBfloat16Opset);
  }
  for (size_t i = 0; i < inputs.size(); ++i) define(graph_.inputs[i].value, {inputs[i]});
  for (const Node& node : graph_.nodes) {
    with_context([&] { return describe(node.origins); }, [&] { write_node(node); });
  }

  out_.set_stem("");
  Names values;
  Names outputs;
  for (const Port& port : graph_.outputs) {
    values.push_back(in_order(port.value, identity_order(graph_.type(port.value).rank())));
    outputs.push_back(is_main_ ? port.name : out_.document().fresh_name("result"));
  }
  return std::move(out_).finish(values, std::move(outputs));
}

void Scope::write_node(const Node& node) {
  node_ = &node;
  out_.set_stem(node.origins.empty() ? "" : node.origins.front().name);
  const auto write_primitive = [&]<class P>(const P& primitive) -> Results {
    if constexpr (std::is_same_v<P, prim::Transpose>) {
      const Held& x = held_[node.inputs[0]];
      if (x.name.empty()) return {{input(0, primitive.order)}};
      return {{x.name, permuted(inverse(primitive.order), x.order)}};
    } else {
      return as_results(exporter::write(primitive, *this));
    }
  };
  Results results = std::visit(write_primitive, node.primitive);
  for (size_t i = 0; i < results.size(); ++i) define(node.outputs[i], std::move(results[i]));
}

void Scope::define(ValueId value, Held held) {
  const Type& type = graph_.type(value);
  if (held.order.empty()) held.order = identity_order(type.rank());
  out_.note_shape(held.name, permuted(type.shape, held.order));
  held_[value] = std::move(held);
}

Name Scope::in_order(ValueId value, const Order& order) {
  if (const Tensor* tensor = graph_.constant(value)) {
    Name& name = constants_[{value, order}];
    if (name.empty()) {
      name = out_.constant(std::ranges::is_sorted(order) ? *tensor
                                                         : reference::transposed(*tensor, order));
    }
    return name;
  }
  const Held& held = held_[value];
  const Order change = permuted(inverse(held.order), order);
  Name& name = transposes_[{held.name, change}];
  if (name.empty()) name = out_.transpose(held.name, change);
  return name;
}

Names Scope::inputs() {
  Names names;
  while (names.size() < input_count()) names.push_back(input(names.size()));
  return names;
}

void Scope::declare(const Name& name, Type type) {
  out_.document().declared.emplace(name, std::move(type));
}

}  // namespace tenon::exporter
