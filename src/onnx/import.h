#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

#include "graph/graph.h"
#include "plugin/operator_set.h"
#include "tenon/engine.h"

namespace tenon {

struct OnnxModel {
  Graph graph;
  Metadata metadata;
  Provenance provenance;
};

/// Reads an ONNX model, with its external data, and lowers it to primitives.
OnnxModel import_onnx(const std::filesystem::path& path, const plugin::OperatorSet& operators);
OnnxModel import_onnx(std::span<const std::byte> bytes, const plugin::OperatorSet& operators);

}  // namespace tenon
