#include <algorithm>

#include "cuda/plan/arrange.h"
#include "cuda/plan/dot/dot.h"
#include "cuda/plan/primitives.h"

namespace tenon::cuda {

void plan_node(Planner& planner, const Node& node, const prim::MatMul& matmul) {
  const Shape result = planner.shape(node.outputs[0]);
  const Shape right = planner.shape(node.inputs[1]);
  const int batch_axes = static_cast<int>(right.size()) - 2;
  const Shape batch(right.begin(), right.begin() + batch_axes);
  const std::optional<DType> dtype = dot_type(planner, node);
  if (!dtype || element_count(batch) > kMostGridRows) return plan_plainly(planner, node, matmul);

  const int64_t depth = right[right.size() - 2];
  const int64_t columns = result.back();
  // Rows that meet the same weights are one product, so that those are packed only once.
  std::vector<int> axes = axes_between(0, static_cast<int>(result.size()));
  std::stable_partition(axes.begin(), axes.begin() + batch_axes,
                        [&](int axis) { return batch[axis] > 1; });
  const Arrangement products_first = reordering(std::move(axes));

  Shape left = result;
  left.back() = depth;
  Dot dot = take_dot(planner, node, false);
  dot.input =
      dot.input.arranged([&](const View& view) { return products_first(broadcast(view, left)); });
  dot.output = dot.output.arranged(products_first);
  dot.weights.view = split_axis(moving_last(batch_axes, batch_axes + 1)(dot.weights.view),
                                batch_axes, {columns, 1, 1});
  if (dot.bias) dot.bias->view = repeated_along(dot.bias->view, 0, batch);

  const int64_t rows = element_count(result) / element_count(batch) / columns;
  dot.problem = {.dtype = *dtype,
                 .batch = element_count(batch),
                 .x = {rows, rows},
                 .channels = depth,
                 .columns = columns,
                 .flat = true};
  emit_dot(planner, std::move(dot));
}

}  // namespace tenon::cuda
