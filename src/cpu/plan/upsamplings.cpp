#include "cpu/plan/upsamplings.h"

#include <algorithm>

#include "cpu/plan/assembler.h"
#include "cpu/plan/layers.h"
#include "graph/epilogue.h"
#include "graph/resample.h"

namespace tenon::cpu {
namespace {

// Readers go pixel by pixel. For narrower ones the resize kernel is faster.
constexpr int64_t kFewestChannels = 16;

bool is_wide_image(const Type& type) {
  return type.dtype == DType::f32 && type.rank() == 4 && product(type.shape) != 0 &&
         type.shape[3].value() >= kFewestChannels;
}

/// How often a nearest-neighbour resize repeats each input along an axis; 0 if it does anything
/// else.
int64_t repeats_along(const prim::Resize& resize, int axis, const Dims& input) {
  if (!resize.axes[axis]) return 1;
  const int64_t size = input[axis].value();
  const Resampling table = resampling(resize, axis, size);
  const int64_t count = std::ssize(table.indices) / size;
  if (std::ssize(table.indices) != count * size || !table.outside.empty()) return 0;
  for (int64_t i = 0; i < count * size; ++i) {
    if (table.indices[i] != i / count) return 0;
  }
  return count;
}

/// Set if the value repeats the pixels of a wide image for one reader.
std::optional<Repeats> find_repeats(const Graph& graph, const Uses& uses, ValueId value) {
  const Node* node = graph.producer(value);
  const auto* resize = node != nullptr ? node->as<prim::Resize>() : nullptr;
  if (resize == nullptr || resize->mode != prim::Resize::Mode::nearest ||
      !uses.sole_reader(value)) {
    return std::nullopt;
  }
  const Type& input = graph.type(node->inputs[0]);
  if (!is_wide_image(input) || repeats_along(*resize, 0, input.shape) != 1 ||
      repeats_along(*resize, 3, input.shape) != 1) {
    return std::nullopt;
  }
  const Repeats repeats{repeats_along(*resize, 1, input.shape),
                        repeats_along(*resize, 2, input.shape)};
  return repeats.down * repeats.across > 0 ? std::optional(repeats) : std::nullopt;
}

}  // namespace

View repeated(const View& image, Repeats repeats) {
  const Shape& shape = image.shape;
  const Shape& strides = image.strides;
  return {image.buffer,
          image.offset,
          image.dtype,
          {shape[0], shape[1], repeats.down, shape[2], repeats.across, shape[3]},
          {strides[0], strides[1], 0, strides[2], 0, strides[3]}};
}

Upsamplings::Upsamplings(const Graph& graph, const Uses& uses) {
  for (int position = 0; position < std::ssize(graph.nodes); ++position) {
    const Node& node = graph.nodes[position];
    if (node.as<prim::Map>()) {
      find_in_map(graph, uses, node);
    } else if ((node.as<prim::Resize>() || node.as<prim::Concat>()) &&
               uses.sole_reader(node.outputs[0]) == position + 1 &&
               is_layer(graph, graph.nodes[position + 1])) {
      find_before_layer(graph, uses, node);
    }
  }
}

std::optional<Repeats> Upsamplings::repeats(ValueId value) const {
  const auto found = repeats_.find(value);
  return found == repeats_.end() ? std::nullopt : std::optional(found->second);
}

void Upsamplings::find_in_map(const Graph& graph, const Uses& uses, const Node& node) {
  for (const ValueId value : node.inputs) {
    // A resize that takes the `Map` as its epilogue is not stored anyway.
    const int producer = graph.values[value].producer;
    if (producer < 0 || epilogue_of(graph, uses, producer) != nullptr ||
        graph.type(value).shape != graph.type(node.outputs[0]).shape) {
      continue;
    }
    if (const std::optional<Repeats> repeats = find_repeats(graph, uses, value)) {
      if (assemble(node.as<prim::Map>()->expr, static_cast<int>(node.inputs.size()))) {
        repeats_.emplace(value, *repeats);
      }
      return;
    }
  }
}

void Upsamplings::find_before_layer(const Graph& graph, const Uses& uses, const Node& node) {
  const auto* concat = node.as<prim::Concat>();
  if (concat != nullptr && concat->axis != 3) return;
  std::unordered_map<ValueId, Repeats> found;
  int64_t upsampled_channels = 0;
  for (const ValueId part : concat != nullptr ? node.inputs : node.outputs) {
    if (!is_wide_image(graph.type(part))) return;
    if (const std::optional<Repeats> repeats = find_repeats(graph, uses, part)) {
      found.emplace(part, *repeats);
      upsampled_channels += graph.type(part).shape[3].value();
    }
  }
  // The other parts have to be copied, where they would have been written in place.
  if (2 * upsampled_channels < graph.type(node.outputs[0]).shape[3].value()) return;
  repeats_.merge(found);
  layer_inputs_.insert(node.outputs[0]);
}

}  // namespace tenon::cpu
