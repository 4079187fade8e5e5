#include "cpu/plan/panels.h"

#include <algorithm>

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

template <class Work>
void PanelProduct::for_each_panel(int64_t columns, const Work& work) const {
  // A panel of one vector is slow, so the one before it takes it in where the kernel can.
  const int64_t widest = int64_t{std::min(dot_.best_vectors + 1, dot_.max_vectors)} * dot_.lanes;
  int64_t first = 0;
  for (; columns - first > widest; first += panel_width()) work(first, panel_width());
  work(first, columns - first);
}

double PanelProduct::cycles(int64_t rows, int64_t depth, int64_t columns) const {
  constexpr double kFmaPipes = 2;
  return static_cast<double>(rows * depth) * static_cast<double>(padded(columns)) / dot_.lanes /
         kFmaPipes;
}

Partition PanelProduct::partition(const Machine& machine, int64_t products, int64_t rows,
                                  double cycles) const {
  // Packing a matrix takes about as long as multiplying 6 rows by it.
  constexpr int64_t kRowsPerPacking = 256;
  return Partition(machine, products, rows, tile_rows(), cycles)
      .with_tasks_of_at_least(kRowsPerPacking, machine);
}

void PanelProduct::pack(const Matrix& matrix, float* packed) const {
  for_each_panel(matrix.columns, [&](int64_t first, int64_t columns) {
    const int64_t width = padded(columns);
    float* panel = packed + first * matrix.depth;
    if (columns < width) std::fill_n(panel, matrix.depth * width, 0.0F);
    copy_.copy({.from = matrix.data + first * matrix.column_stride,
                .to = panel,
                .rows = {matrix.depth, matrix.depth_stride, width},
                .columns = {columns, matrix.column_stride, 1}});
  });
}

void PanelProduct::multiply(const DotCall& call) const {
  DotCall part = call;
  for_each_panel(call.columns, [&](int64_t first, int64_t columns) {
    part.columns = columns;
    part.weights = static_cast<const float*>(call.weights) + first * call.depth;
    if (call.bias != nullptr) part.bias = static_cast<const float*>(call.bias) + first;
    part.out = static_cast<float*>(call.out) + first;
    dot_.floats(part);
  });
}

}  // namespace tenon::cpu
