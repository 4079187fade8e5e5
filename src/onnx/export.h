#pragma once

#include "onnx/export/emitter.h"
#include "tenon/export.h"

namespace tenon {

/// A model that is ready for `exporter::write_model`.
struct OnnxDraft {
  Graph graph;
  exporter::Document document;
  ops::Body body;
};
OnnxDraft draft_onnx(const Graph& graph, const ExportOptions& options);

/// A serialised ONNX model that computes what `graph` does, with the same ports. Dimensions may be
/// symbols. Images have their channels first throughout, as other runtimes want them.
std::vector<std::byte> export_onnx(const Graph& graph, const ExportOptions& options);

}  // namespace tenon
