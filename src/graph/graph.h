#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/primitives.h"

namespace tenon {

/// A position in `Graph::values`.
using ValueId = int;

struct Value {
  Type type;
  /// Set for a constant, which no node produces.
  std::optional<Tensor> constant;
  /// The position of the node that produces this; -1 for an input or a constant.
  int producer = -1;
};

/// A node of the user's model, for errors and profiles.
struct Origin {
  std::string name;
  std::string op_type;

  bool operator==(const Origin&) const = default;
};

struct Node {
  Primitive primitive;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::vector<Origin> origins;

  template <class P>
  const P* as() const {
    return std::get_if<P>(&primitive);
  }
};

struct Port {
  std::string name;
  ValueId value = -1;
};

/// Nodes stand in the order in which they run: after their inputs' producers, and after the nodes
/// that bind their symbols. An output may be any value: an input, a constant, or another output
/// too. A graph is *static* if it has no symbols and no control flow; back ends see only those.
struct Graph {
  std::vector<Value> values;
  std::vector<Node> nodes;
  std::vector<Port> inputs;
  std::vector<Port> outputs;

  const Type& type(ValueId value) const { return values[value].type; }
  /// Null unless the value is a constant.
  const Tensor* constant(ValueId value) const {
    return values[value].constant ? &*values[value].constant : nullptr;
  }
  /// Null for an input or a constant.
  const Node* producer(ValueId value) const {
    return values[value].producer < 0 ? nullptr : &nodes[values[value].producer];
  }
};

/// Who reads each value.
class Uses {
 public:
  explicit Uses(const Graph& graph);

  /// The positions of the nodes that read `value`, each once, in order.
  const std::vector<int>& readers(ValueId value) const { return readers_[value]; }
  bool is_output(ValueId value) const { return is_output_[value]; }
  /// The position of the only reader of a value that is not an output of the graph.
  std::optional<int> sole_reader(ValueId value) const;

 private:
  std::vector<std::vector<int>> readers_;
  std::vector<bool> is_output_;
};

/// Text such as "node 'head/conv3' (Conv)", from the first origin.
std::string describe(const std::vector<Origin>& origins);

/// Throws `Error` if the graph, or one inside it, breaks the rules above or a shape rule.
void verify(const Graph& graph);

/// One line per node.
std::string to_string(const Graph& graph);

}  // namespace tenon
