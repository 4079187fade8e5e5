#include "cpu/plan/planner.h"

#include <algorithm>
#include <utility>

#include "cpu/plan/primitives.h"

namespace tenon::cpu {

Planner::Planner(const Graph& graph, const Machine& machine, PackCache& packs)
    : Placement(graph), machine_(machine), packs_(packs) {}

Planner::Result Planner::plan(const Graph& graph, const Machine& machine, PackCache& packs) {
  Planner planner(graph, machine, packs);
  std::vector<Buffer> buffers = planner.plan_nodes();
  return {std::move(buffers), std::move(planner.steps_)};
}

void Planner::plan_computation(const Node& node) {
  const auto is_empty = [&](ValueId value) { return product(graph().type(value).shape) == 0; };
  const auto plan_kernel = [&](const auto& primitive) {
    if constexpr (requires { plan_node(*this, node, primitive); }) {
      return plan_node(*this, node, primitive);
    } else {
      return false;
    }
  };
  if (std::ranges::any_of(node.inputs, is_empty) || !std::visit(plan_kernel, node.primitive)) {
    plan_reference(*this, node);
  }
}

void Planner::emit_copy(const View& from, const View& to) {
  emit(copy_step(machine_, from, to));
}

View Planner::operand(ValueId value, const Shape& shape) {
  const View view = input(value);
  const bool repeats = view.rank() > 0 && view.strides.back() == 0;
  return broadcast(repeats ? view : input(value, Layout::unit_inner), shape);
}

Planner::Tail Planner::absorb_epilogue() {
  const ValueId value = current().outputs[0];
  const Node* map = fusable_map();
  if (!map || graph().type(value).dtype != DType::f32 || graph().type(value).rank() == 0 ||
      std::ranges::count(map->inputs, value) != 1) {
    return {value, {}};
  }
  auto program = assemble(map->as<prim::Map>()->expr, static_cast<int>(map->inputs.size()));
  if (!program) return {value, {}};

  std::vector<View> operands;
  for (const ValueId other : map->inputs) {
    if (other != value) operands.push_back(operand(other, shape(value)));
  }
  const auto block_input =
      static_cast<int>(std::ranges::find(map->inputs, value) - map->inputs.begin());
  absorb_follower();
  return {map->outputs[0], Epilogue(std::move(*program), block_input, std::move(operands))};
}

Planner::Fused Planner::fused_output(Layout layout) {
  auto [result, epilogue] = absorb_epilogue();
  return {output(result, layout), std::move(epilogue)};
}

void Planner::emit(Step step) {
  if (step.origins.empty()) step.origins = origins();
  steps_.push_back(std::move(step));
}

}  // namespace tenon::cpu
