#pragma once

#include "cpu/plan/stages/stages.h"

namespace tenon::cpu {

/// True if the weights of a dot, and the bias of a convolution, are constants in types that have a
/// kernel.
bool has_filter(const Graph& graph, const Node& node);

/// Those constants, without strides.
Filter filter_of(const Graph& graph, const Node& node);

}  // namespace tenon::cpu
