#pragma once

#include <vector>

#include "cpu/plan/epilogue.h"
#include "cpu/plan/machine.h"
#include "cpu/plan/step.h"

namespace tenon::cpu {

/// Turns the nodes of a static graph into steps. A primitive's planning function asks it for views
/// of the node's operands and results, and emits steps. No operand or result is empty.
class Planner {
 public:
  const Graph& graph() const;
  const Machine& machine() const;
  Shape shape(ValueId value) const;

  /// The value where it lies, or a copy if that does not satisfy `layout`.
  View input(ValueId value, Layout layout = Layout::any);
  /// Where to write the value: inside a concatenation or the caller's buffer if `layout` allows.
  View output(ValueId value, Layout layout);

  /// Takes over the `Map` that follows the node, if one can be fused. The step must then apply
  /// `epilogue` to all of the output, and read `epilogue.reads()`.
  struct Fused {
    View output;
    Epilogue epilogue;
  };
  Fused fused_output(const Node& node, Layout layout);

  /// Dense memory that lives from the first step that names it to the last.
  View temporary(DType dtype, Shape shape);
  /// A view of a tensor that the plan keeps.
  View constant(Tensor tensor);

  void emit(Step step);
};

}  // namespace tenon::cpu
