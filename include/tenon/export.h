#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "tenon/engine.h"

// An engine's optimised graph in other formats. These are in Tenon::tenon, not in Tenon::runtime.

namespace tenon {

struct ExportOptions {
  /// Who will run the operators that are not pointwise: "onnxruntime" or "tensorrt".
  std::string host = "onnxruntime";
  /// "half" gives convolutions and products float16 types. Inputs and outputs keep theirs.
  std::string precision = "fp32";
};

/// An ONNX model in which only the plugins' kernels are not standard operators.
TENON_API std::vector<std::byte> to_onnx(const Engine& engine, const ExportOptions& options = {});
/// Writes that model, atomically.
TENON_API void export_onnx(const Engine& engine, const std::filesystem::path& path,
                           const ExportOptions& options = {});

enum class MlirWeights : uint8_t { elided, included };

/// MLIR's generic form. With its weights, `load` reads it again.
TENON_API std::string to_mlir(const Engine& engine, MlirWeights weights = MlirWeights::elided);

}  // namespace tenon
