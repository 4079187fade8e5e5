#include "ops/registry.h"

namespace tenon::ops {
namespace {

Arrays top_k(const Context& node) {
  const Array x = node.input(0);
  const Dim count =
      node.opset() < 10 ? node.integer("k") : as_scalar(node.input(1), "k").elements().front();
  const int axis = node.axis(x.rank(), -1);
  const bool largest = node.flag("largest", true);
  return emit_all(prim::TopK{axis, count, largest}, {x});
}

Array non_max_suppression(const Context& node) {
  const auto or_zero = [&](std::string_view name, int index, DType dtype) {
    return node.optional_scalar(name, index, dtype).value_or(scalar(node.builder(), dtype, 0));
  };
  Arrays inputs{node.input(0), node.input(1), or_zero("max_output_boxes_per_class", 2, DType::i64),
                or_zero("iou_threshold", 3, DType::f32)};
  if (const auto least = node.optional_scalar("score_threshold", 4, DType::f32)) {
    inputs.push_back(*least);
  }
  return emit(prim::Nms{Symbol::fresh("detections"), node.flag("center_point_box")}, inputs);
}

Array non_zero(Array x) {
  return emit(prim::NonZero{Symbol::fresh("nonzero")}, {x});
}

Array compress(const Context& node) {
  Array x = node.input(0);
  if (!node.has("axis")) x = reshape(x, {x.size()});
  const Array indices = squeeze(non_zero(node.input(1)), {0});
  return emit(prim::Gather{prim::Gather::Kind::slices, node.axis(x.rank(), 0)}, {x, indices});
}

TENON_OPERATOR(kOnnx, "TopK", 1, top_k);
TENON_OPERATOR(kOnnx, "NonMaxSuppression", 10, non_max_suppression);
TENON_OPERATOR(kOnnx, "NonZero", 9, [](const Context& node) { return non_zero(node.input(0)); });
TENON_OPERATOR(kOnnx, "Compress", 9, compress);

}  // namespace
}  // namespace tenon::ops
