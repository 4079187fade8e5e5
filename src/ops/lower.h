#pragma once

#include "graph/graph.h"
#include "ops/model.h"

namespace tenon::ops {

/// Turns a graph of operators into one of primitives. If operators are missing, one
/// `UnsupportedError` lists them all.
Graph lower(const Model& model);

}  // namespace tenon::ops
