#include "onnx/export.h"

#include "onnx/export/scope.h"
#include "onnx/export/write_model.h"
#include "passes/rewrites.h"

namespace tenon {
namespace {

Graph restated(Graph graph, bool half) {
  // In this order, so that no cast comes between a convolution and its transposes.
  if (half) graph = passes::to_half_precision(graph);
  graph = passes::put_channels_first(passes::dequantize_dots(graph));
  for (Node& node : graph.nodes) {
    rewrite_subgraphs(node.primitive, [&](const Graph& inner) { return restated(inner, half); });
  }
  return graph;
}

}  // namespace

OnnxDraft draft_onnx(const Graph& graph, const ExportOptions& options) {
  if (options.host != "onnxruntime" && options.host != "tensorrt") {
    invalid("the host must be 'onnxruntime' or 'tensorrt', not '{}'", options.host);
  }
  if (options.precision != "fp32" && options.precision != "half") {
    invalid("the precision must be 'fp32' or 'half', not '{}'", options.precision);
  }
  Graph ready = restated(graph, options.precision == "half");
  exporter::Document document(ready, options.host == "tensorrt");
  ops::Body body = exporter::Scope::write(ready, document);
  return {std::move(ready), std::move(document), std::move(body)};
}

std::vector<std::byte> export_onnx(const Graph& graph, const ExportOptions& options) {
  const OnnxDraft draft = draft_onnx(graph, options);
  return exporter::write_model(draft.graph, draft.body, draft.document);
}

}  // namespace tenon
