#include "cpu/plan/filters.h"

#include <algorithm>

#include "cpu/kernels/dot.h"

namespace tenon::cpu {

bool has_filter(const Graph& graph, const Node& node) {
  const auto is_constant = [&](ValueId value) { return graph.constant(value) != nullptr; };
  // A product may compute its bias, as a dynamically quantised one does from its zero point.
  const auto fixed =
      std::span(node.inputs).subspan(1, node.as<prim::MatMul>() ? 1 : std::dynamic_extent);
  if (!std::ranges::all_of(fixed, is_constant)) return false;
  const Type& input = graph.type(node.inputs[0]);
  if (input.dtype == DType::f32) return true;

  const auto has_axis = [](const Type& type) {
    return type.quantization && type.quantization->axis;
  };
  const Type& weights = graph.type(node.inputs[1]);
  const int output_axis = node.as<prim::Conv>() ? 0 : 1;
  return size_of(input.dtype) == 1 && !has_axis(input) &&
         (!has_axis(weights) || weights.quantization->axis == output_axis);
}

Filter filter_of(const Graph& graph, const Node& node) {
  Filter filter{.weights = *graph.constant(node.inputs[1])};
  if (node.inputs.size() > 2 && graph.constant(node.inputs[2]))
    filter.bias = *graph.constant(node.inputs[2]);
  const Type& input = graph.type(node.inputs[0]);
  if (input.dtype == DType::f32) return filter;

  filter.input = {input.dtype, input.quantization ? input.quantization->zero_points[0] : 0};
  const Type& weights = graph.type(node.inputs[1]);
  if (weights.quantization) filter.zero_points = weights.quantization->zero_points;
  const auto all_are = [&](int32_t zero) {
    return std::ranges::count(filter.zero_points, zero) == std::ssize(filter.zero_points);
  };
  if (all_are(filter.zero_points[0])) filter.zero_points.resize(1);
  const bool fits_bytes = all_are(weights.dtype == DType::u8 ? 128 : 0);
  filter.packed = fits_bytes && dot_kernels().bytes != nullptr ? DType::i8 : DType::i16;
  return filter;
}

}  // namespace tenon::cpu
