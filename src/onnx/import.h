#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

#include "graph/graph.h"
#include "plugin/operator_set.h"

namespace tenon {

/// Reads an ONNX model, with its external data, and lowers it to primitives.
Graph import_onnx(const std::filesystem::path& path, const plugin::OperatorSet& operators);
Graph import_onnx(std::span<const std::byte> bytes, const plugin::OperatorSet& operators);

}  // namespace tenon
