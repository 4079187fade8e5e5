#pragma once

#include "graph/graph.h"
#include "plugin/operator_set.h"
#include "tenon/engine.h"

namespace tenon::engine {

struct Imported {
  Graph graph;
  Metadata metadata;
  Provenance provenance;
};

// These are all that the two libraries differ in: each defines them in its file under
// src/libraries.

/// A model that is not an engine file, optimised together with the pipeline of `options`.
Imported import_model(const std::filesystem::path& path, const plugin::OperatorSet& operators,
                      const Options& options);
Imported import_model(std::span<const std::byte> bytes, const plugin::OperatorSet& operators,
                      const Options& options);

/// The network, optimised together with `options.image` and `options.answer`.
Graph with_pipeline(const Graph& network, const Options& options);

/// The ONNX model from which TensorRT builds the graph's plan.
std::vector<std::byte> export_for_tensorrt(const Graph& graph, bool half);

}  // namespace tenon::engine
