#pragma once

#include "graph/graph.h"
#include "tenon/export.h"

namespace tenon {

/// A serialised ONNX model that computes what `graph` does, with the same ports. Dimensions may be
/// symbols. Images have their channels first throughout, as other runtimes want them.
std::vector<std::byte> export_onnx(const Graph& graph, const ExportOptions& options);

}  // namespace tenon
