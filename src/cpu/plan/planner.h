#pragma once

#include <optional>
#include <vector>

#include "cpu/plan/buffer.h"
#include "cpu/plan/epilogue.h"
#include "cpu/plan/machine.h"
#include "cpu/plan/pack_cache.h"
#include "cpu/plan/step.h"

namespace tenon::cpu {

/// Turns the nodes of a static graph into steps. A primitive's planning function asks it for views
/// of the node's operands and results, and emits steps. No operand or result is empty.
class Planner {
 public:
  struct Result {
    std::vector<Buffer> buffers;
    std::vector<Step> steps;
  };
  static Result plan(const Graph& graph, const Machine& machine, PackCache& packs);

  const Graph& graph() const { return graph_; }
  const Machine& machine() const { return machine_; }
  PackCache& packs() const { return packs_; }
  Shape shape(ValueId value) const { return to_shape(graph_.type(value).shape); }

  /// The value where it lies, or a copy if that does not satisfy `layout`.
  View input(ValueId value, Layout layout = Layout::any);
  /// The value as an operand of a `Map` of this shape.
  View operand(ValueId value, const Shape& shape);
  /// Where to write the value: inside a concatenation or the caller's buffer if `layout` allows.
  View output(ValueId value, Layout layout);

  /// The next node, if it alone reads `value`.
  const Node* follower(ValueId value) const;
  /// Makes the next node part of the one being planned.
  void absorb_follower();

  /// Takes over the `Map` that follows the last node taken, if one can be fused.
  struct Tail {
    ValueId result;
    Epilogue epilogue;
  };
  Tail absorb_epilogue();

  /// Both at once. The step must apply `epilogue` to all of the output, and read
  /// `epilogue.reads()`.
  struct Fused {
    View output;
    Epilogue epilogue;
  };
  Fused fused_output(const Node& node, Layout layout);

  /// Dense memory that lives from the first step that names it to the last.
  View temporary(DType dtype, Shape shape);
  /// A view of a tensor that the plan keeps.
  View constant(Tensor tensor);

  /// The origins of the nodes taken since this was last called.
  std::vector<Origin> take_origins();
  /// A step without origins gets those of the nodes taken.
  void emit(Step step);

 private:
  Planner(const Graph& graph, const Machine& machine, PackCache& packs);

  View add_buffer(Buffer buffer, DType dtype, Shape shape);
  /// Where later nodes would like to find the value, if they care.
  std::optional<View> destination(ValueId value);
  /// The value's destination, or else a temporary that becomes it.
  View home(ValueId value);
  void copy(const View& from, const View& to);

  void plan_current();
  bool plan_addressing(const Node& node);
  void plan_concat(const Node& node, int axis);

  const Graph& graph_;
  Machine machine_;
  PackCache& packs_;
  Uses uses_;
  /// By value.
  std::vector<std::optional<View>> views_;
  std::vector<std::optional<View>> destinations_;
  /// The last node taken.
  int position_ = 0;
  std::vector<Origin> origins_;
  Result result_;
};

}  // namespace tenon::cpu
