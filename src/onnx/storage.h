#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "onnx/source.h"
#include "tenon/tensor.h"

namespace tenon::importer {

/// Throws unless `bytes` is the size of a tensor of this type and shape.
void check_tensor_bytes(DType dtype, const Shape& shape, uint64_t bytes);

/// Reads the elements that lie outside a model's outline: in its own source, or in files beside it.
class Storage {
 public:
  /// A tensor's `external_data`.
  using Entries = std::map<std::string, std::string, std::less<>>;

  /// A model that came as bytes has no path, and so no external files.
  Storage(const Source& model, std::optional<std::filesystem::path> path)
      : model_(model), path_(std::move(path)) {}

  Tensor read(DType dtype, Shape shape, const Entries& entries);

 private:
  const Source& source_for(const Entries& entries);

  const Source& model_;
  std::optional<std::filesystem::path> path_;
  /// Only the latest file stays open: a model may have one per tensor.
  std::optional<Source> file_;
  std::filesystem::path file_location_;
};

}  // namespace tenon::importer
