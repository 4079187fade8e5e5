#pragma once

#include <span>
#include <vector>

#include "cuda/target.h"
#include "graph/graph.h"

namespace tenon::cuda {

template <class... Primitives>
bool is_any_of(const Node& node) {
  return (std::holds_alternative<Primitives>(node.primitive) || ...);
}

/// By value, whether half precision stores it as float16: if it is a float32 on its way to a dot,
/// which would round it anyway. So masks, logits, statistics and whatever follows the last dot,
/// such as box coordinates, keep their range and their digits. An output that `port_types`, as in
/// `Settings`, stores as float16 is on its way to a dot.
std::vector<bool> values_to_halve(const Graph& graph, Precision precision,
                                  std::span<const DType> port_types = {});

}  // namespace tenon::cuda
