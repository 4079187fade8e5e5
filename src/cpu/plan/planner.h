#pragma once

#include <optional>
#include <vector>

#include "cpu/plan/arena_layout.h"
#include "cpu/plan/epilogue.h"
#include "cpu/plan/machine.h"
#include "cpu/plan/step.h"
#include "cpu/plan/upsamplings.h"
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
  const Upsamplings& upsamplings() const { return upsamplings_; }

  /// An image with contiguous channels as a view from `repeated`, whether it is stored or one of
  /// the `upsamplings`.
  View repeated_input(ValueId value);

  /// The inputs of a `Map`, without `block`, as the operands of an `Epilogue`. They have one shape:
  /// the output's, or that of `repeated_input` if one of them needs it.
  std::vector<View> operands(const Node& map, std::optional<ValueId> block = {});
  /// The `Map` as an epilogue of one of its inputs. If it cannot be one, nothing has been asked
  /// for.
  std::optional<Epilogue> as_epilogue(const Node& map, ValueId block);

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
  bool computes(const Node& concat) const override;

  Machine machine_;
  PackCache& packs_;
  Upsamplings upsamplings_;
  std::vector<Step> steps_;
};

}  // namespace tenon::cpu
