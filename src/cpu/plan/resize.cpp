#include <algorithm>
#include <numeric>
#include <optional>

#include "cpu/plan/copy.h"
#include "cpu/plan/lines.h"
#include "cpu/plan/primitives.h"
#include "cpu/plan/resample_images.h"

namespace tenon::cpu {
namespace {

/// One per axis; empty where the axis stays as it is.
using Tables = std::vector<std::optional<Resampling>>;

Resampling identity(int64_t size) {
  Resampling table{1, std::vector<int32_t>(size), std::vector<float>(size, 1), {}};
  std::iota(table.indices.begin(), table.indices.end(), 0);
  return table;
}

int64_t output_size(const Resampling& table) {
  return std::ssize(table.indices) / table.taps;
}

bool is_identity(const Resampling& table, int64_t input_size) {
  if (output_size(table) != input_size || !table.outside.empty()) return false;
  for (int64_t i = 0; i < std::ssize(table.indices); ++i) {
    if (table.weights[i] != 0 && table.indices[i] != i / table.taps) return false;
  }
  return true;
}

Tables tables_of(const prim::Resize& resize, const Shape& shape) {
  Tables tables(shape.size());
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (!resize.axes[axis]) continue;
    Resampling table = resampling(resize, axis, shape[axis]);
    if (!is_identity(table, shape[axis])) tables[axis] = std::move(table);
  }
  return tables;
}

bool extrapolates(const std::optional<Resampling>& table) {
  return table && !table->outside.empty();
}

void insert_unit_axis(View& view, int axis) {
  view.shape.insert(view.shape.begin() + axis, 1);
  view.strides.insert(view.strides.begin() + axis, 1);
}

View dense_copy(Planner& planner, const View& view) {
  View copy = planner.temporary(view.dtype, view.shape);
  planner.emit(copy_step(planner.machine(), view, copy));
  return copy;
}

/// Resizes one axis alone, as the height of images that are one pixel wide.
View resize_axis(Planner& planner, View input, int axis, Resampling table) {
  if (!satisfies(input, Layout::dense)) input = dense_copy(planner, input);
  const Lines lines(input.shape, {axis, axis + 1});
  Shape shape = input.shape;
  shape[axis] = output_size(table);
  View output = planner.temporary(DType::f32, shape);
  ImageResampling images{lines.arrange(input), lines.arrange(output), std::move(table),
                         identity(1)};
  for (View* view : {&images.input, &images.output}) insert_unit_axis(*view, 2);
  planner.emit(resampling_step(planner.machine(), std::move(images)));
  return output;
}

/// The last axis of the output must be contiguous.
void emit_resize(Planner& planner, View input, View output, Tables tables, float extrapolation,
                 const Epilogue& epilogue) {
  // The last two axes are height and width if the last is resized; else it holds the channels.
  const bool planar = tables.back().has_value();
  if (planar) {
    for (View* view : {&input, &output}) insert_unit_axis(*view, view->rank());
    tables.emplace_back();
  }
  while (tables.size() < 3) {
    for (View* view : {&input, &output}) insert_unit_axis(*view, 0);
    tables.emplace(tables.begin());
  }
  const int height = input.rank() - 3;
  const int width = height + 1;
  for (int axis = 0; axis < height; ++axis) {
    if (auto& table = tables[axis]) input = resize_axis(planner, input, axis, std::move(*table));
  }

  // Single channels can be read at any stride, but fill vectors only if they are neighbours.
  const bool scattered = input.shape.back() > 1
                             ? input.strides.back() != 1
                             : input.strides[width] != 1 && output.size() > 2 * input.size();
  if (scattered) input = dense_copy(planner, input);
  const auto table_for = [&](int axis) {
    auto& table = tables[axis];
    return table ? std::move(*table) : identity(input.shape[axis]);
  };
  planner.emit(resampling_step(
      planner.machine(),
      {input, output, table_for(height), table_for(width), extrapolation, epilogue, planar}));
}

}  // namespace

bool plan_resize_of_bytes(Planner& planner, const Node& map) {
  const std::vector<expr::Instruction>& code = map.as<prim::Map>()->expr.code;
  const Node* next = planner.follower(map.outputs[0]);
  const auto* resize = next != nullptr ? next->as<prim::Resize>() : nullptr;
  if (resize == nullptr || code.size() != 2 || code[0].dtype != DType::u8 ||
      code[1].op != expr::Op::cast || code[1].dtype != DType::f32) {
    return false;
  }
  const Shape shape = planner.shape(map.inputs[0]);
  const ValueId result = next->outputs[0];
  if (shape.size() != 4 || element_count(planner.shape(result)) == 0 ||
      planner.upsamplings().repeats(result))
    return false;
  Tables tables = tables_of(*resize, shape);
  if (tables[0] || !tables[1] || !tables[2] || tables[3]) return false;

  View input = planner.input(map.inputs[0], Layout::dense);
  planner.absorb_follower();
  auto [output, epilogue] = planner.fused_output(Layout::unit_inner);
  const RowCopy to_floats = [count = shape[2] * shape[3], kernels = rescale_kernels()](
                                const void* from, void* to) {
    constexpr float kOne = 1;
    constexpr float kZero = 0;
    kernels.rescale({.first = {DType::u8}}, {1, count, {from, 0, 1}, {}, &kOne, &kZero, false, to});
  };
  planner.emit(resampling_step(
      planner.machine(),
      {std::move(input), std::move(output), std::move(*tables[1]), std::move(*tables[2]),
       resize->extrapolation, std::move(epilogue), false, to_floats}));
  return true;
}

bool plan_node(Planner& planner, const Node& node, const prim::Resize& resize) {
  const Shape shape = planner.shape(node.inputs[0]);
  if (shape.empty()) return false;
  if (planner.graph().type(node.inputs[0]).dtype != DType::f32)
    return plan_nearest(planner, node, resize);
  Tables tables = tables_of(resize, shape);
  // Only the last pass extrapolates.
  const int64_t early_axes = std::max<int64_t>(0, std::ssize(tables) - (tables.back() ? 2 : 3));
  if (std::any_of(tables.begin(), tables.begin() + early_axes, extrapolates)) return false;

  const View input = planner.input(node.inputs[0]);
  const auto [output, epilogue] = planner.fused_output(Layout::any);
  if (satisfies(output, Layout::unit_inner)) {
    emit_resize(planner, input, output, std::move(tables), resize.extrapolation, epilogue);
    return true;
  }

  // The output is transposed. If it is the larger, the input is transposed to match it instead.
  const std::vector<int> order = memory_order(output);
  if (output.strides[order.back()] == 1 && output.size() >= input.size() && epilogue.empty() &&
      std::ranges::none_of(tables, extrapolates)) {
    Tables reordered;
    for (const int axis : order) reordered.push_back(std::move(tables[axis]));
    emit_resize(planner, transposed(input, order), transposed(output, order), std::move(reordered),
                resize.extrapolation, epilogue);
    return true;
  }
  const View dense = planner.temporary(DType::f32, output.shape);
  emit_resize(planner, input, dense, std::move(tables), resize.extrapolation, epilogue);
  planner.emit(copy_step(planner.machine(), dense, output));
  return true;
}

}  // namespace tenon::cpu
