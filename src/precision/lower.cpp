#include "precision/lower.h"

#include <algorithm>

#include "base/dtype.h"
#include "engine/options.h"
#include "ops/lower.h"
#include "ops/quantized/rewrites.h"
#include "passes/rewrites.h"

namespace tenon::precision {
namespace {

bool has_narrow_layers(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [&](const Node& node) {
    if (!node.as<prim::Conv>() && !node.as<prim::MatMul>() && !node.as<prim::Attention>())
      return false;
    return is_half(graph.type(node.inputs[0]).dtype);
  });
}

}  // namespace

Graph lower(ops::Model model, const Options& options) {
  const NodePatterns pinned = engine::pinned_nodes(options);
  // TensorRT finds the quantised layers for itself.
  ops::rewrite_quantized(model, pinned, /*integer_layers=*/!options.device.starts_with("tensorrt"));
  Graph graph = ops::lower(model);
  // The CPU's layers take float32, so a network in 16-bit floats computes in that between its
  // ports.
  if (options.device == "cpu" && has_narrow_layers(graph))
    graph = passes::widen_pinned(graph, {{"*"}}, DType::f32, /*widen_outputs=*/false);
  if (pinned.patterns.empty()) return graph;
  // A lower precision applies to all that is float32 in the graph, and leaves float64 alone.
  const bool escapes = options.precision != "fp32";
  if (escapes && options.device.starts_with("tensorrt")) {
    unsupported("on the device 'tensorrt', pins need the precision 'fp32'");
  }
  return passes::widen_pinned(graph, pinned, escapes ? DType::f64 : DType::f32,
                              /*widen_outputs=*/false);
}

Graph lower_in_fp32(ops::Model model) {
  const NodePatterns all{{"*"}};
  if (!model.body.calls.empty()) ops::rewrite_quantized(model, all, /*integer_layers=*/false);
  return passes::widen_pinned(ops::lower(model), all, DType::f32, /*widen_outputs=*/true);
}

}  // namespace tenon::precision
