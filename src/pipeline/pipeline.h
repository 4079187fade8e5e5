#pragma once

#include "graph/graph.h"
#include "tenon/pipeline.h"

namespace tenon::pipeline {

/// The network between the steps that are asked for, all in primitives, and not yet optimised.
Graph attach(const Graph& network, const std::optional<ImageInput>& image, const Answer& answer);

}  // namespace tenon::pipeline
