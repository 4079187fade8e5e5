#pragma once

#include <functional>
#include <optional>
#include <span>
#include <unordered_map>

#include "expr/trace.h"
#include "graph/graph.h"

namespace tenon {

/// Makes a graph node by node. Shape rules need the values of some operands at once, so it does
/// three things as each node is added: it checks the shape rule, folds constants, and does shape
/// arithmetic, following small integer tensors as `Dims`. Nodes that change nothing are dropped.
class Builder {
 public:
  ValueId input(std::string name, Type type);
  ValueId constant(Tensor tensor, std::optional<Quantization> quantization = {});
  void output(std::string name, ValueId value);

  /// Makes room for a graph of this one's size.
  void reserve_like(const Graph& graph);

  /// The nodes that are added from now on come from these.
  void set_origins(const std::vector<Origin>& origins) { origins_ = origins; }
  /// They also come from these.
  void add_origins(const std::vector<Origin>& origins);
  const std::vector<Origin>& origins() const { return origins_; }

  /// Adds any primitive. The inputs of a `Map` that are constants of one element move into its
  /// expression, and repeated ones are merged, so its expression reads every input that is left.
  std::vector<ValueId> add_node(Primitive primitive, std::vector<ValueId> inputs);
  /// Adds a primitive that has one output.
  ValueId add(Primitive primitive, std::vector<ValueId> inputs);

  /// Traces `function` on `inputs`, which broadcast as in NumPy whatever their ranks.
  using Pointwise = std::function<expr::Traced(std::span<const expr::Traced>)>;
  ValueId map(std::vector<ValueId> inputs, const Pointwise& function);

  /// References into the graph last until the next addition.
  const Graph& graph() const { return graph_; }
  Type type(ValueId value) const { return graph_.type(value); }
  Dims shape(ValueId value) const { return graph_.type(value).shape; }
  DType dtype(ValueId value) const { return graph_.type(value).dtype; }
  int rank(ValueId value) const { return graph_.type(value).rank(); }
  std::optional<Tensor> constant_of(ValueId value) const { return graph_.values[value].constant; }

  /// The elements of an integer tensor, if they are constants or follow from shapes.
  std::optional<Dims> known_elements(ValueId value) const;
  /// The elements of an integer tensor of constant size. Those that depend on data become
  /// expressions of new symbols, which a `Bind` sets. They may be negative.
  Dims elements(ValueId value);

  /// The graph, without the nodes and values that no output needs.
  Graph finish() &&;

 private:
  ValueId add_value(Value value);
  std::vector<ValueId> append(Primitive primitive, std::vector<ValueId> inputs,
                              std::vector<Type> types);
  std::vector<ValueId> fold(const Primitive& primitive, std::span<const ValueId> inputs,
                            std::span<const Type> types);
  std::optional<ValueId> follow_elements(const Primitive& primitive,
                                         const std::vector<ValueId>& inputs, const Type& type);
  std::vector<std::optional<Dim>> partial_elements(ValueId value) const;

  Graph graph_;
  std::vector<Origin> origins_;
  /// What is known of the elements of small integer tensors that are not constants.
  std::unordered_map<ValueId, std::vector<std::optional<Dim>>> followed_;
  /// What `elements` answered, so that a value is bound only once.
  std::unordered_map<ValueId, Dims> bound_;
};

}  // namespace tenon
