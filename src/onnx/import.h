#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

#include "graph/graph.h"

namespace tenon {

/// Reads an ONNX model, with its external data, and lowers it to primitives.
Graph import_onnx(const std::filesystem::path& path);
Graph import_onnx(std::span<const std::byte> bytes);

}  // namespace tenon
