#include "passes/order.h"
#include "passes/rewrites.h"
#include "passes/rule.h"

namespace tenon::passes {
namespace {

std::optional<prim::Slice> find(const Graph& graph, const Uses& /*uses*/, const Node& node) {
  const auto* gather = node.as<prim::Gather>();
  if (gather == nullptr || gather->kind != prim::Gather::Kind::slices) return std::nullopt;
  const Type& type = graph.type(node.inputs[0]);
  const Tensor* tensor = graph.constant(node.inputs[1]);
  if (tensor == nullptr || tensor->dtype() != DType::i64 || tensor->size() == 0 ||
      !type.shape[gather->axis].is_constant() || is_quantized_by_axis(type)) {
    return std::nullopt;
  }

  const int64_t size = type.shape[gather->axis].value();
  Shape indices;
  for (const int64_t index : tensor->values<const int64_t>()) {
    if (index < -size || index >= size) return std::nullopt;  // It has to fail when it runs.
    indices.push_back(index < 0 ? index + size : index);
  }
  const int64_t step = indices.size() > 1 ? indices[1] - indices[0] : 1;
  const auto is_uneven = [&](int64_t a, int64_t b) { return b - a != step; };
  if (step == 0 || std::ranges::adjacent_find(indices, is_uneven) != indices.end()) {
    return std::nullopt;
  }

  prim::Slice slice;
  for (const Dim& dim : type.shape) slice.ranges.push_back({0, dim});
  slice.ranges[gather->axis] = {indices[0], tensor->size(), step};
  return slice;
}

void replace(Rewriter& rewriter, const Node& node, const prim::Slice& slice) {
  const ValueId sliced = rewriter.builder().add(slice, {rewriter.translate(node.inputs[0])});
  rewriter.replace(node, prim::Reshape{rewriter.old().type(node.outputs[0]).shape}, {sliced});
}

}  // namespace

Graph slice_gathers(Graph graph) {
  return apply_rule(std::move(graph), find, replace);
}

}  // namespace tenon::passes
