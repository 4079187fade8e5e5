#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

#include "ops/model.h"
#include "tenon/engine.h"

namespace tenon {

struct OnnxModel {
  ops::Model model;
  Metadata metadata;
  Provenance provenance;
};

/// Reads an ONNX model, with its external data.
OnnxModel read_onnx(const std::filesystem::path& path, const plugin::OperatorSet& operators);
OnnxModel read_onnx(std::span<const std::byte> bytes, const plugin::OperatorSet& operators);

}  // namespace tenon
