#include "cuda/plan/upsampling.h"

#include <algorithm>

#include "cuda/plan/arrange.h"
#include "cuda/plan/dot/dot.h"
#include "graph/epilogue.h"
#include "graph/resample.h"

namespace tenon::cuda {
namespace {

/// How often each position along the axis is repeated; 0 if the resize does anything else.
int64_t repeats_along(const prim::Resize& resize, int axis, int64_t size) {
  if (!resize.axes[axis]) return 1;
  const Resampling table = resampling(resize, axis, size);
  const int64_t outputs = std::ssize(table.indices);
  if (table.taps != 1 || !table.outside.empty() || outputs % size != 0) return 0;
  for (int64_t i = 0; i < outputs; ++i) {
    if (table.indices[i] != i / (outputs / size)) return 0;
  }
  return outputs / size;
}

/// Whether the value is read only by such an epilogue, whole, and is its only resized operand.
bool only_feeds_epilogue(const Planner& planner, ValueId value) {
  const Graph& graph = planner.graph();
  const std::optional<int> reader = planner.uses().sole_reader(value);
  if (!reader || !is_pointwise_layer(planner, graph.nodes[*reader - 1])) return false;
  const Node* map = epilogue_of(graph, planner.uses(), *reader - 1);
  const auto is_resized = [&](ValueId operand) {
    return graph.producer(operand) != nullptr && graph.producer(operand)->as<prim::Resize>();
  };
  return map != nullptr && planner.shape(map->outputs[0]) == planner.shape(value) &&
         std::ranges::count_if(map->inputs, is_resized) == 1;
}

}  // namespace

std::optional<View> upsampled_view(Planner& planner, const Node& node) {
  const auto* resize = node.as<prim::Resize>();
  if (resize == nullptr || resize->mode != prim::Resize::Mode::nearest || !planner.exact() ||
      !only_feeds_epilogue(planner, node.outputs[0])) {
    return std::nullopt;
  }
  const Shape shape = planner.shape(node.inputs[0]);
  Shape repeats;
  for (int axis = 0; axis < 4; ++axis) repeats.push_back(repeats_along(*resize, axis, shape[axis]));
  if (repeats[0] != 1 || repeats[1] == 0 || repeats[2] == 0 || repeats[3] != 1) return std::nullopt;
  const View across = repeated_along(planner.input(node.inputs[0]), 3, std::array{repeats[2]});
  return repeated_along(across, 2, std::array{repeats[1]});
}

}  // namespace tenon::cuda
