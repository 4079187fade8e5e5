#include "cuda/plan/planner.h"

#include <algorithm>

#include "base/dtype.h"
#include "base/fail.h"
#include "cuda/plan/excite.h"
#include "cuda/plan/primitives.h"
#include "cuda/plan/storage.h"
#include "cuda/plan/upsampling.h"
#include "graph/epilogue.h"

namespace tenon::cuda {
namespace {

/// Kernels see every tensor as a matrix.
View with_an_axis(const View& view) {
  return view.rank() > 0 ? view : reshaped(view, {1}).value();
}

/// Whether `reader` should compute the map's result as it reads it, through `Planner::source`.
bool defers_to(const Graph& graph, const Node& map, const Node& reader) {
  // The mean of a quantised image, which as floats would be four times as large.
  if (reader.as<prim::Reduce>() != nullptr)
    return map.inputs.size() == 1 && is_byte(graph.type(map.inputs[0]).dtype);
  return is_any_of<prim::Conv, prim::MatMul>(reader) && reader.inputs[0] == map.outputs[0] &&
         std::ranges::count(reader.inputs, map.outputs[0]) == 1;
}

}  // namespace

Planner::Planner(const Graph& graph, const Settings& settings, PackCache& packs)
    : Placement(graph),
      settings_(settings),
      packs_(packs),
      halved_(values_to_halve(graph, settings.precision, settings.port_types)) {}

Planner::Result Planner::plan(const Graph& graph, const Settings& settings, PackCache& packs) {
  Planner planner(graph, settings, packs);
  planner.result_.buffers = planner.plan_nodes(settings.port_types);
  return std::move(planner.result_);
}

void Planner::plan_computation(const Node& node) {
  if (std::optional<View> view = upsampled_view(*this, node)) {
    upsampled_.emplace(node.outputs[0], std::move(*view));
  } else if (!plan_excitation(*this, node)) {
    plan_kernel(node);
  }
  deferred_ = nullptr;
  decision_ = -1;
}

void Planner::plan_kernel(const Node& node) {
  const Node* next = node.as<prim::Map>() ? follower(node.outputs[0]) : nullptr;
  if (next != nullptr && defers_to(graph(), node, *next) &&
      element_count(shape(next->outputs[0])) > 0) {
    deferred_ = &node;
    absorb_follower();
  }
  const Node& main = current();
  std::visit(
      [&](const auto& primitive) {
        if constexpr (requires { plan_node(*this, main, primitive); }) {
          plan_node(*this, main, primitive);
        } else {
          unsupported("a static graph cannot hold the primitive {}", name_of(main.primitive));
        }
      },
      main.primitive);
}

void plan_node(Planner& planner, const Node& node, const prim::Map& /*map*/) {
  Pointwise function = planner.pointwise(node);
  emit_map(planner,
           {std::move(function), with_an_axis(planner.output(node.outputs[0], Layout::any))});
}

void Planner::emit_copy(const View& from, const View& to) {
  emit_map(*this, Sink{Pointwise::of(from), to}.arranged(with_an_axis));
}

DType Planner::storage(ValueId value) const {
  return halved_[value] ? DType::f16 : graph().type(value).dtype;
}

Call Planner::call(std::string header, std::string function) const {
  return {{exact(), precision() == Precision::half}, std::move(header), std::move(function)};
}

View Planner::pack(const Tensor& source, std::string_view format, Shape parameters,
                   const std::function<Tensor()>& make) {
  const Pack pack = packs_.find(source, format, std::move(parameters), make);
  return constant(Tensor(pack->dtype(), pack->shape(), pack->data(), pack));
}

Pointwise Planner::pointwise(const Node& map, std::optional<ValueId> own) {
  Pointwise function{map.as<prim::Map>()->expr};
  const Shape whole = shape(map.outputs[0]);
  for (const ValueId operand : map.inputs) {
    function.operands.emplace_back();
    if (operand == own || upsampled_.contains(operand)) continue;
    function.operands.back() = with_an_axis(broadcast(input(operand), whole));
  }
  return function;
}

Pointwise Planner::source(ValueId value) {
  const bool is_deferred = deferred_ != nullptr && deferred_->outputs[0] == value;
  return is_deferred ? pointwise(*deferred_) : Pointwise::of(with_an_axis(input(value)));
}

Sink Planner::sink() {
  const ValueId own = current().outputs[0];
  const Node* map = fusable_map();
  if (map == nullptr) {
    return {Pointwise::own(graph().type(own).dtype), with_an_axis(output(own, Layout::any))};
  }
  Pointwise function = pointwise(*map, own);
  absorb_follower();
  Sink sink{std::move(function), with_an_axis(output(map->outputs[0], Layout::any))};
  for (size_t i = 0; i < map->inputs.size(); ++i) {
    const auto found = upsampled_.find(map->inputs[i]);
    if (found == upsampled_.end()) continue;
    const Shape& sizes = found->second.shape;
    sink = sink.arranged([&](const View& view) { return reshaped(view, sizes).value(); });
    sink.function.operands[i] = found->second;
  }
  return sink;
}

const Node* Planner::next_layer(const Node& node) const {
  int position = graph().values[node.outputs[0]].producer;
  if (epilogue_of(graph(), uses(), position) != nullptr) ++position;
  const ValueId result = graph().nodes[position].outputs[0];
  if (uses().sole_reader(result) != position + 1) return nullptr;
  const Node& next = graph().nodes[position + 1];
  return next.inputs[0] == result ? &next : nullptr;
}

bool Planner::goes_backwards(const View& input, const View& output) {
  // Each half of the cache keeps its own copy of what its multiprocessors read.
  const bool backwards = exact() && input.bytes() + output.bytes() > target().l2_bytes / 2 &&
                         !written_backwards_.contains(input.buffer);
  if (backwards) written_backwards_.insert(output.buffer);
  return backwards;
}

size_t Planner::choose(std::string problem, std::vector<std::string> candidates) {
  if (!exact()) return 0;
  size_t taken = 0;
  if (settings_.choices != nullptr) {
    if (const auto chosen = settings_.choices->find(problem); chosen != settings_.choices->end()) {
      const auto found = std::ranges::find(candidates, chosen->second);
      if (found != candidates.end()) taken = found - candidates.begin();
    }
  }
  decision_ = static_cast<int>(result_.decisions.size());
  result_.decisions.push_back({std::move(problem), std::move(candidates), taken});
  return taken;
}

void Planner::emit(Step step) {
  step.origins = origins();
  step.decision = decision_;
  result_.steps.push_back(std::move(step));
}

}  // namespace tenon::cuda
