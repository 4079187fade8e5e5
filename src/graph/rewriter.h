#pragma once

#include <span>

#include "graph/builder.h"

namespace tenon {

/// Makes a new graph from an old one, through a `Builder`. A pass visits the old nodes in order and
/// either copies each or adds something else in its place:
///
///     Rewriter rewriter(graph);
///     for (const Node& node : graph.nodes) {
///       if (!matches(node)) {
///         rewriter.copy(node);
///         continue;
///       }
///       rewriter.begin(node);
///       const ValueId x = rewriter.translate(node.inputs[0]);
///       rewriter.replace(node.outputs[0], rewriter.builder().add(prim::Softmax{}, {x}));
///     }
///     return std::move(rewriter).finish();
///
/// Nodes whose results end up unread may be copied all the same: `finish` drops them.
class Rewriter {
 public:
  /// Rewrites all of `old`, keeping its inputs and outputs. `old` must outlive this.
  explicit Rewriter(const Graph& old);

  /// Rewrites a part of `old`, whose ports the caller declares with `input` and `output`. Bound
  /// symbols are replaced in all that is copied, so shape rules are checked on the real sizes.
  static Rewriter part(const Graph& old, Bindings bindings);

  const Graph& old() const { return old_; }
  Builder& builder() { return builder_; }

  /// Makes an old value the next input of the new graph.
  ValueId input(std::string name, ValueId old_value);
  /// Makes an old value the next output of the new graph.
  void output(std::string name, ValueId old_value);

  /// Whether `translate` has an answer.
  bool has(ValueId old_value) const;
  /// The new value that stands for an old one. A constant is carried over on first use.
  ValueId translate(ValueId old_value);
  std::vector<ValueId> translate(std::span<const ValueId> old_values);
  /// From now on `new_value` stands for `old_value`.
  void replace(ValueId old_value, ValueId new_value) { new_values_[old_value] = new_value; }

  /// The nodes that are added from now on come from where `node` came from.
  void begin(const Node& node) { builder_.set_origins(node.origins); }
  /// They also come from where `node` came from.
  void absorb(const Node& node) { builder_.add_origins(node.origins); }

  /// Adds `node` unchanged. An error from its shape rule names its origin.
  void copy(const Node& node);
  /// Adds a node whose outputs replace those of `node`, with the origins from `begin` and `absorb`.
  void replace(const Node& node, Primitive primitive, std::vector<ValueId> new_inputs);

  Graph finish() &&;

 private:
  Rewriter(const Graph& old, Bindings bindings, bool whole);

  const Graph& old_;
  Bindings bindings_;
  bool whole_;
  Builder builder_;
  std::vector<ValueId> new_values_;
};

}  // namespace tenon
