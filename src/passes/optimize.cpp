#include <array>

#include "passes/passes.h"
#include "passes/rewrites.h"

namespace tenon {
namespace {

constexpr std::array kRewrites{
    // Patterns are matched on the model's own axes, and leave transposes for the layouts to absorb.
    passes::recognize_layer_norms,
    passes::recognize_softmaxes,
    passes::recognize_attention,
    passes::slice_gathers,
    passes::keep_bytes,
    passes::assign_layouts,
    passes::simplify_concats,
    passes::fold_pads,
    // A norm has to fold while it is a `Map` of its own, and before its convolution is split.
    passes::fold_output_scales,
    passes::merge_pointwise_layers,
    passes::convolve_before_upsampling,
    passes::merge_maps,
    // Whole expressions move, and meet others.
    passes::hoist_maps,
    passes::merge_maps,
    passes::simplify_maps,
    // Weights are copied only for the scales that algebra could not make free.
    passes::fold_input_scales,
    passes::schedule,
};

}  // namespace

Graph optimize(Graph graph) {
  for (const auto rewrite : kRewrites) graph = rewrite(std::move(graph));
  for (Node& node : graph.nodes) rewrite_subgraphs(node.primitive, optimize);
  return graph;
}

}  // namespace tenon
