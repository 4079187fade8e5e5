#pragma once

#include "graph/graph.h"
#include "ops/model.h"
#include "tenon/engine.h"

namespace tenon::precision {

/// Lowers a model for the device and the pins of `options`. It is not yet optimised.
Graph lower(ops::Model model, const Options& options);

/// Lowers it with every node pinned to fp32. Outputs of 16-bit floats become float32.
Graph lower_in_fp32(ops::Model model);

}  // namespace tenon::precision
