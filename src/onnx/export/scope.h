#pragma once

#include "onnx/export/emitter.h"
#include "passes/order.h"

namespace tenon::exporter {

using passes::Order;

/// A tensor that holds a value of the graph, transposed by `order`. An empty order is none.
struct Held {
  Name name;
  Order order;
};
using Results = std::vector<Held>;

/// Writes one graph or branch. A `Transpose` writes nothing until a node needs its result, so those
/// that stand next to a convolution or to each other cancel.
class Scope {
 public:
  static ops::Body write(const Graph& graph, Document& document);

  // For the functions of export/operators.h, about the node that is being written.

  Emitter& out() { return out_; }
  size_t input_count() const { return node_->inputs.size(); }
  const Type& type(size_t input) const { return graph_.type(node_->inputs[input]); }
  const Type& result_type() const { return graph_.type(node_->outputs[0]); }
  /// Null unless the input is a constant.
  const Tensor* constant(size_t input) const { return graph_.constant(node_->inputs[input]); }

  Name input(size_t index) { return input(index, passes::identity_order(type(index).rank())); }
  /// The input, transposed by `order`.
  Name input(size_t index, const Order& order) { return in_order(node_->inputs[index], order); }
  Names inputs();
  /// A graph inside this one, whose inputs are the tensors of these names.
  ops::Body subgraph(const Graph& graph, const Names& inputs);
  /// Tells readers of the model the type of a tensor.
  void declare(const Name& name, Type type);

 private:
  Scope(const Graph& graph, Emitter out, bool is_main);

  ops::Body run(const Names& inputs) &&;
  void write_node(const Node& node);
  void define(ValueId value, Held held);
  Name in_order(ValueId value, const Order& order);

  const Graph& graph_;
  Emitter out_;
  bool is_main_;
  const Node* node_ = nullptr;
  std::vector<Held> held_;
  /// The tensors that have been transposed, and by what.
  std::map<std::pair<Name, Order>, Name> transposes_;
  std::map<std::pair<ValueId, Order>, Name> constants_;
};

}  // namespace tenon::exporter
