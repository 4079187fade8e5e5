#include "cpu/plan/panel_product.h"

#include <algorithm>

#include "cpu/plan/panels.h"

namespace tenon::cpu {

Matrices::Matrices(View operand, const Shape& result) : view(std::move(operand)) {
  const size_t missing = result.size() - view.shape.size();
  view.shape.insert(view.shape.begin(), missing, 1);
  view.strides.insert(view.strides.begin(), missing, 0);
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.shape[axis] == 1) view.strides[axis] = 0;
  }
  std::copy(result.begin(), result.end() - 2, view.shape.begin());
}

double PanelProduct::cycles(int64_t rows, int64_t depth, int64_t columns) const {
  return static_cast<double>(rows * divide_up(columns, dot_.lanes)) *
         dot_cycles(static_cast<double>(depth));
}

Partition PanelProduct::partition(const Machine& machine, int64_t products, int64_t rows,
                                  double cycles) const {
  // Packing a matrix takes about as long as multiplying 6 rows by it.
  constexpr int64_t kRowsPerPacking = 256;
  return Partition(machine, products, rows, tile_rows(), cycles)
      .with_tasks_of_at_least(kRowsPerPacking, machine);
}

void PanelProduct::pack(const Matrix& matrix, float* packed) const {
  for_each_panel(matrix.columns, 1, dot_, [&](const Panel& panel) {
    float* to = packed + panel.start * matrix.depth;
    if (panel.channels.size() < panel.width) std::fill_n(to, matrix.depth * panel.width, 0.0F);
    copy_.copy({.from = matrix.data + panel.start * matrix.column_stride,
                .to = to,
                .rows = {matrix.depth, matrix.depth_stride, panel.width},
                .columns = {panel.channels.size(), matrix.column_stride, 1}});
  });
}

void PanelProduct::multiply(const DotCall& call) const {
  DotCall part = call;
  for_each_panel(call.columns, 1, dot_, [&](const Panel& panel) {
    part.columns = panel.channels.size();
    part.weights = static_cast<const float*>(call.weights) + panel.start * call.depth;
    if (call.bias != nullptr) part.bias = static_cast<const float*>(call.bias) + panel.start;
    part.out = static_cast<float*>(call.out) + panel.start;
    dot_.floats(part);
  });
}

}  // namespace tenon::cpu
