#pragma once

#include <vector>

#include "graph/graph.h"

namespace tenon::cuda {

/// By value, whether half precision stores it as float16: if it is a float32 on its way to a dot,
/// which would round it anyway. So masks, logits, statistics and whatever follows the last dot,
/// such as box coordinates, keep their range and their digits.
std::vector<bool> values_to_halve(const Graph& graph);

}  // namespace tenon::cuda
