#include "cpu/plan/planner.h"

#include <algorithm>
#include <utility>

#include "cpu/plan/layers.h"
#include "cpu/plan/primitives.h"

namespace tenon::cpu {

Planner::Planner(const Graph& graph, const Machine& machine, PackCache& packs)
    : Placement(graph), machine_(machine), packs_(packs), upsamplings_(graph, uses()) {
  steps_.reserve(graph.nodes.size() / 2);
}

Planner::Result Planner::plan(const Graph& graph, const Machine& machine, PackCache& packs) {
  Planner planner(graph, machine, packs);
  std::vector<Buffer> buffers = planner.plan_nodes();
  return {std::move(buffers), std::move(planner.steps_)};
}

void Planner::plan_computation(const Node& node) {
  if (!node.outputs.empty()) {
    if (upsamplings_.feeds_layer(node.outputs[0])) return plan_upsampled_layers(*this, node);
    if (upsamplings_.repeats(node.outputs[0])) return;
  }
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

bool Planner::computes(const Node& concat) const {
  return upsamplings_.feeds_layer(concat.outputs[0]);
}

View Planner::repeated_input(ValueId value) {
  const std::optional<Repeats> repeats = upsamplings_.repeats(value);
  if (!repeats) return repeated(input(value, Layout::unit_inner), {});
  const Node& resize = *graph().producer(value);
  add_origins(resize);
  return repeated(input(resize.inputs[0], Layout::unit_inner), *repeats);
}

std::vector<View> Planner::operands(const Node& map, std::optional<ValueId> block) {
  std::vector<View> views;
  std::optional<Shape> split;
  for (const ValueId value : map.inputs) {
    if (value == block) continue;
    if (upsamplings_.repeats(value)) {
      split = views.emplace_back(repeated_input(value)).shape;
      continue;
    }
    View view = input(value);
    if (view.rank() > 0 && view.strides.back() != 0 && !satisfies(view, Layout::unit_inner)) {
      view = input(value, Layout::unit_inner);
    }
    views.push_back(broadcast(view, shape(map.outputs[0])));
  }
  if (split) {
    for (View& view : views) view = reshaped(view, *split).value();
  }
  return views;
}

std::optional<Epilogue> Planner::as_epilogue(const Node& map, ValueId block) {
  if (std::ranges::count(map.inputs, block) != 1) return std::nullopt;
  auto program = assemble(map.as<prim::Map>()->expr, static_cast<int>(map.inputs.size()));
  if (!program) return std::nullopt;
  const auto position = static_cast<int>(std::ranges::find(map.inputs, block) - map.inputs.begin());
  return Epilogue(std::move(*program), position, operands(map, block));
}

Planner::Tail Planner::absorb_epilogue() {
  const ValueId value = current().outputs[0];
  const Type& type = graph().type(value);
  const Node* map = type.dtype == DType::f32 && type.rank() > 0 ? fusable_map() : nullptr;
  std::optional<Epilogue> epilogue = map ? as_epilogue(*map, value) : std::nullopt;
  if (!epilogue) return {value, {}};
  absorb_follower();
  return {map->outputs[0], std::move(*epilogue)};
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
