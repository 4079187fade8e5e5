#pragma once

#include "cuda/backend.h"

namespace tenon::tensorrt {

/// What the layers above know of a static graph.
struct GraphFormats {
  /// Text that only graphs with the same nodes and weights share, in any process.
  std::string (*digest)(const Graph& graph);
  /// It may throw, since a saved plan needs no model.
  std::vector<std::byte> (*to_onnx)(const Graph& graph, bool half);
};

/// Has TensorRT build and run each graph that suits it, and the CUDA back end the others. Throws
/// `UnsupportedError` with the reason if TensorRT or the GPU cannot be used.
std::unique_ptr<Backend> make_backend(const cuda::BackendOptions& options, GraphFormats formats);

}  // namespace tenon::tensorrt
