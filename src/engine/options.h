#pragma once

#include "base/node_patterns.h"
#include "graph/backend.h"
#include "tenon/engine.h"

namespace tenon::cuda {
class Gpu;
}

namespace tenon::engine {

/// Checks the options, and opens the device that they name.
std::unique_ptr<Backend> make_backend(const Options& options);

/// The GPU to make current while a model is read, since plugins set themselves up for that. Null if
/// the back end runs on none.
const cuda::Gpu* gpu_of(const Backend& backend, const Options& options);

/// The nodes that they pin to fp32. Throws if they pin any to another precision.
NodePatterns pinned_nodes(const Options& options);

/// For a source that has no ONNX nodes any more.
void refuse_pins_without_model(const Options& options);

/// Whether they ask for steps before or after the network.
inline bool has_pipeline(const Options& options) {
  return options.image || !std::holds_alternative<std::monostate>(options.answer);
}

}  // namespace tenon::engine
