#include "passes/queries.h"

#include <algorithm>

#include "passes/weights.h"

namespace tenon::passes {

bool takes_epilogue(const Node& node) {
  return is_dot(node) || node.as<prim::Pool>() != nullptr ||
         node.as<prim::Normalize>() != nullptr || node.as<prim::Resize>() != nullptr;
}

bool is_broadcast(const Dims& shape, const Dims& full) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1 && full[axis] != 1) return true;
  }
  return false;
}

bool is_unpadded(const prim::Conv& conv) {
  return !conv.transposed && std::ranges::all_of(conv.windows, [](const prim::Window& window) {
    return window.pad_before == 0 && window.pad_after == 0;
  });
}

bool is_pointwise(const prim::Conv& conv) {
  return is_unpadded(conv) && std::ranges::all_of(conv.windows, [](const prim::Window& window) {
           return window.size == 1 && window.stride == 1;
         });
}

bool is_pointwise_layer(const Graph& graph, const Node& node) {
  const auto* conv = node.as<prim::Conv>();
  return conv != nullptr && conv->groups == 1 && is_pointwise(*conv) && Weights::of(graph, node);
}

}  // namespace tenon::passes
