#include <numeric>

#include "cuda/plan/dot/dot.h"
#include "cuda/plan/primitives.h"

namespace tenon::cuda {

void plan_node(Planner& planner, const Node& node, const prim::MatMul& matmul) {
  const Shape result = planner.shape(node.outputs[0]);
  const Shape right = planner.shape(node.inputs[1]);
  const int rank = static_cast<int>(result.size());
  // Rows that meet the same weights are one product.
  const int batch_axes = right.size() == 2 ? 0 : rank - 2;
  const Shape batch(result.begin(), result.begin() + batch_axes);
  const std::optional<DType> dtype = dot_type(planner, node);
  if (!dtype || element_count(batch) > kMostGridRows) return plan_plainly(planner, node, matmul);

  const int64_t depth = right[right.size() - 2];
  const int64_t columns = result.back();
  const auto over_batch = [&](const View& view, const Shape& tail) {
    Shape shape = batch;
    shape.insert(shape.end(), tail.begin(), tail.end());
    return broadcast(view, shape);
  };

  Shape left = result;
  left.back() = depth;
  const Pointwise input = dot_input(planner, node, false).arranged([&](const View& view) {
    return broadcast(view, left);
  });

  Filter weights(planner, node.inputs[1]);
  std::vector<int> order(batch_axes + 2);
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[batch_axes], order[batch_axes + 1]);
  weights.view = split_axis(over_batch(transposed(weights.view, order), {columns, depth}),
                            batch_axes, {columns, 1, 1});

  std::optional<Filter> bias;
  if (node.inputs.size() > 2) {
    bias.emplace(planner, node.inputs[2]);
    Shape sizes(batch_axes, 1);
    sizes.push_back(columns);
    bias->view = over_batch(split_axis(bias->view, 0, sizes), {columns});
  }

  const int64_t rows = element_count(result) / element_count(batch) / columns;
  const DotProblem problem{.dtype = *dtype,
                           .batch = element_count(batch),
                           .x = {rows, rows},
                           .channels = depth,
                           .columns = columns,
                           .flat = true};
  emit_dot(planner, {problem, input, planner.sink(), weights, bias});
}

}  // namespace tenon::cuda
