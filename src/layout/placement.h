#pragma once

#include <optional>
#include <vector>

#include "graph/graph.h"
#include "layout/buffer.h"

namespace tenon {

/// The part of planning that is the same on every device: it walks a static graph and decides where
/// each value lies. A back end's planner derives from it and turns nodes into steps, asking for
/// views of their operands and results.
class Placement {
 public:
  virtual ~Placement() = default;

  const Graph& graph() const { return graph_; }
  const Uses& uses() const { return uses_; }
  Shape shape(ValueId value) const { return to_shape(graph_.type(value).shape); }

  /// The value where it lies, or a copy if that does not satisfy `layout`.
  View input(ValueId value, Layout layout = Layout::any);
  /// Where to write the value: inside a concatenation or the caller's buffer if `layout` allows.
  View output(ValueId value, Layout layout);

  /// The last node taken.
  const Node& current() const { return graph_.nodes[position_]; }
  /// The next node, if it alone reads `value`.
  const Node* follower(ValueId value) const;
  /// The next node, if it is a `Map` that can be fused into the current one.
  const Node* fusable_map() const;
  /// Makes the next node part of the one being planned.
  void absorb_follower();
  /// Counts an earlier node, which was left to its reader, among those taken.
  void add_origins(const Node& node);

  /// Dense memory that lives from the first step that names it to the last.
  View temporary(DType dtype, Shape shape);
  /// A view of a tensor that the plan keeps.
  View constant(Tensor tensor);
  /// Emits a step, unless the elements are in place already.
  void copy(const View& from, const View& to);

  /// The origins of the nodes taken since this was last called.
  std::vector<Origin> take_origins();

 protected:
  explicit Placement(const Graph& graph);

  /// Plans every node, and returns the buffers that views refer to. `port_types` are those in which
  /// the inputs and then the outputs are stored, if they are not the graph's.
  std::vector<Buffer> plan_nodes(std::span<const DType> port_types = {});
  const std::vector<Origin>& origins() const { return origins_; }

 private:
  /// Emits the steps for a node that is not mere addressing, and has an output that is not empty.
  virtual void plan_computation(const Node& node) = 0;
  /// The views have one shape, and differ in type only if `storage` made them.
  virtual void emit_copy(const View& from, const View& to) = 0;
  /// True if a `Concat` goes to `plan_computation`, with its parts wherever they lie.
  virtual bool computes(const Node& /*concat*/) const { return false; }
  /// The type in which a temporary holds the value.
  virtual DType storage(ValueId value) const { return graph_.type(value).dtype; }

  View add_buffer(Buffer buffer, DType dtype, Shape shape);
  /// Where later nodes would like to find the value, if they care.
  std::optional<View> destination(ValueId value);
  /// The value's destination, or else a temporary that becomes it.
  View home(ValueId value);

  void plan_current();
  bool plan_addressing(const Node& node);
  void plan_concat(const Node& node, int axis);

  const Graph& graph_;
  Uses uses_;
  /// By value.
  std::vector<std::optional<View>> views_;
  std::vector<std::optional<View>> destinations_;
  int position_ = 0;
  std::vector<Origin> origins_;
  std::vector<Buffer> buffers_;
};

}  // namespace tenon
