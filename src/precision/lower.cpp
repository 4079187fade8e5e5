#include "precision/lower.h"

#include "engine/options.h"
#include "ops/lower.h"
#include "ops/quantized/rewrites.h"
#include "passes/rewrites.h"

namespace tenon::precision {

Graph lower(ops::Model model, const Options& options) {
  const NodePatterns pinned = engine::pinned_nodes(options);
  // A GPU is faster on the floats that quantised values stand for than on its integer kernels.
  ops::rewrite_quantized(model, pinned, /*integer_layers=*/options.device == "cpu");
  Graph graph = ops::lower(model);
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
