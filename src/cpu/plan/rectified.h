#pragma once

#include "graph/graph.h"

namespace tenon::cpu {

/// Whether the value comes from a ReLU or its like, so that many of its elements are likely to be
/// 0. It is only a guess, on which no result depends.
bool is_rectified(const Graph& graph, ValueId value);

}  // namespace tenon::cpu
