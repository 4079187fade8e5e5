#include "cpu/plan/planner.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "cpu/plan/primitives.h"
#include "graph/epilogue.h"

namespace tenon::cpu {

Planner::Planner(const Graph& graph, const Machine& machine, PackCache& packs)
    : graph_(graph),
      machine_(machine),
      packs_(packs),
      uses_(graph),
      views_(graph.values.size()),
      destinations_(graph.values.size()) {}

Planner::Result Planner::plan(const Graph& graph, const Machine& machine, PackCache& packs) {
  Planner planner(graph, machine, packs);
  const auto port = [&](Buffer::Kind kind, int64_t number, ValueId value) {
    return planner.add_buffer({.kind = kind, .position = number}, graph.type(value).dtype,
                              planner.shape(value));
  };
  for (int64_t i = 0; i < std::ssize(graph.inputs); ++i) {
    planner.views_[graph.inputs[i].value] = port(Buffer::Kind::input, i, graph.inputs[i].value);
  }
  std::vector<View> outputs;
  for (int64_t i = 0; i < std::ssize(graph.outputs); ++i) {
    outputs.push_back(port(Buffer::Kind::output, i, graph.outputs[i].value));
    planner.destinations_[graph.outputs[i].value] = outputs.back();
  }

  for (; planner.position_ < std::ssize(graph.nodes); ++planner.position_) {
    const Node& node = graph.nodes[planner.position_];
    planner.origins_ = node.origins;
    with_context([&] { return describe(node.origins); }, [&] { planner.plan_current(); });
  }

  for (size_t i = 0; i < outputs.size(); ++i) {
    const Node* producer = graph.producer(graph.outputs[i].value);
    planner.origins_ = producer ? producer->origins : std::vector<Origin>();
    planner.copy(planner.input(graph.outputs[i].value), outputs[i]);
  }
  return std::move(planner.result_);
}

void Planner::plan_current() {
  const Node& node = graph_.nodes[position_];
  const auto is_empty = [&](ValueId value) { return product(graph_.type(value).shape) == 0; };
  if (std::ranges::all_of(node.outputs, is_empty)) {
    for (const ValueId value : node.outputs)
      views_[value] = temporary(graph_.type(value).dtype, shape(value));
    return;
  }
  if (plan_addressing(node)) return;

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

View Planner::input(ValueId value, Layout layout) {
  std::optional<View>& view = views_[value];
  if (!view) view = constant(*graph_.constant(value));
  if (!satisfies(*view, layout)) {
    const View dense = temporary(view->dtype, view->shape);
    copy(*view, dense);
    view = dense;
  }
  return *view;
}

View Planner::operand(ValueId value, const Shape& shape) {
  const View view = input(value);
  const bool repeats = view.rank() > 0 && view.strides.back() == 0;
  return broadcast(repeats ? view : input(value, Layout::unit_inner), shape);
}

View Planner::output(ValueId value, Layout layout) {
  std::optional<View> view = destination(value);
  if (!view || !satisfies(*view, layout)) view = temporary(graph_.type(value).dtype, shape(value));
  views_[value] = view;
  return *view;
}

const Node* Planner::follower(ValueId value) const {
  return uses_.sole_reader(value) == position_ + 1 ? &graph_.nodes[position_ + 1] : nullptr;
}

void Planner::absorb_follower() {
  const std::vector<Origin>& origins = graph_.nodes[++position_].origins;
  for (const Origin& origin : origins) {
    if (std::ranges::find(origins_, origin) == origins_.end()) origins_.push_back(origin);
  }
}

Planner::Tail Planner::absorb_epilogue() {
  const ValueId value = graph_.nodes[position_].outputs[0];
  const Node* map = epilogue_of(graph_, uses_, position_);
  if (!map || graph_.type(value).dtype != DType::f32 || graph_.type(value).rank() == 0 ||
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

Planner::Fused Planner::fused_output(const Node& /*node*/, Layout layout) {
  auto [result, epilogue] = absorb_epilogue();
  return {output(result, layout), std::move(epilogue)};
}

View Planner::add_buffer(Buffer buffer, DType dtype, Shape shape) {
  Shape strides = dense_strides(shape);
  View view{static_cast<BufferId>(result_.buffers.size()), 0, dtype, std::move(shape),
            std::move(strides)};
  // Far beyond any machine's memory, and low enough that sums of sizes cannot overflow.
  constexpr int64_t kMostElements = int64_t{1} << 40;
  if (view.size() > kMostElements)
    unsupported("a tensor of shape {} does not fit in memory", view.shape);
  buffer.bytes = view.bytes();
  result_.buffers.push_back(std::move(buffer));
  return view;
}

View Planner::temporary(DType dtype, Shape shape) {
  return add_buffer({}, dtype, std::move(shape));
}

View Planner::constant(Tensor tensor) {
  const DType dtype = tensor.dtype();
  Shape shape = tensor.shape();
  return add_buffer({.kind = Buffer::Kind::constant, .constant = std::move(tensor)}, dtype,
                    std::move(shape));
}

void Planner::copy(const View& from, const View& to) {
  if (to.size() == 0) return;
  std::array views{from, to};
  coalesce(views);
  if (views[0] != views[1]) emit(copy_step(machine_, from, to));
}

std::vector<Origin> Planner::take_origins() {
  return std::exchange(origins_, {});
}

void Planner::emit(Step step) {
  if (step.origins.empty()) step.origins = origins_;
  result_.steps.push_back(std::move(step));
}

}  // namespace tenon::cpu
