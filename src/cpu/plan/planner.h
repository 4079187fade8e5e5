#pragma once

#include <optional>
#include <vector>

#include "cpu/plan/arena_layout.h"
#include "cpu/plan/epilogue.h"
#include "cpu/plan/machine.h"
#include "cpu/plan/step.h"
#include "layout/pack_cache.h"
#include "layout/placement.h"

namespace tenon::cpu {

/// Turns the nodes of a static graph into steps. A primitive's planning function asks it for views
/// of the node's operands and results, and emits steps. No operand or result is empty.
class Planner final : public Placement {
 public:
  struct Result {
    std::vector<Buffer> buffers;
    std::vector<Step> steps;
  };
  static Result plan(const Graph& graph, const Machine& machine, PackCache& packs);

  const Machine& machine() const { return machine_; }
  PackCache& packs() const { return packs_; }

  /// The value as an operand of a `Map` of this shape.
  View operand(ValueId value, const Shape& shape);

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
  Fused fused_output(Layout layout);

  /// A step without origins gets those of the nodes taken.
  void emit(Step step);

 private:
  Planner(const Graph& graph, const Machine& machine, PackCache& packs);

  void plan_computation(const Node& node) override;
  void emit_copy(const View& from, const View& to) override;

  Machine machine_;
  PackCache& packs_;
  std::vector<Step> steps_;
};

}  // namespace tenon::cpu
