#pragma once

#include "graph/graph.h"
#include "plugin/operator_set.h"

namespace tenon::engine {

// These are all that the two libraries differ in: each defines them in its file under
// src/libraries.

/// The optimised graph of a model that is not an engine file.
Graph import_model(const std::filesystem::path& path, const plugin::OperatorSet& operators);
Graph import_model(std::span<const std::byte> bytes, const plugin::OperatorSet& operators);

/// The ONNX model from which TensorRT builds the graph's plan.
std::vector<std::byte> export_for_tensorrt(const Graph& graph, bool half);

}  // namespace tenon::engine
