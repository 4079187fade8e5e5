#include "cpu/kernels/reduce.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "cpu/plan/lines.h"
#include "cpu/plan/partition.h"
#include "cpu/plan/primitives.h"

namespace tenon::cpu {
namespace {

using Kind = prim::Reduce::Kind;
using Operation = ReduceKernels::Operation;

constexpr double kCyclesPerVector = 1.5;
/// The longest column that is summed in one go, which bounds the rounding error. A row's lanes sum
/// apart, so it may be longer by their number.
constexpr int64_t kLongestColumn = 2048;
constexpr int64_t kShortestPart = 32;
/// Whole cache lines of results.
constexpr int64_t kGrain = 16;

std::optional<Operation> operation_for(Kind kind) {
  switch (kind) {
    case Kind::sum:
    case Kind::mean: return reduce_kernels().sum;
    case Kind::max: return reduce_kernels().max;
    case Kind::min: return reduce_kernels().min;
    default: return std::nullopt;
  }
}

double cycles_for(const Machine& machine, const View& input) {
  return kCyclesPerVector * static_cast<double>(input.size()) / machine.lanes;
}

/// [rows, length, 1] to [rows, 1, 1].
Step rows_step(const Machine& machine, Operation operation, const View& input, const View& output,
               float scale) {
  const int64_t length = input.shape[1];
  const bool is_short = length < int64_t{2} * machine.lanes && output.strides[0] == 1;
  const ShortRows turner(length);
  const Partition partition(machine, 1, input.shape[0], is_short ? kGrain : 1,
                            cycles_for(machine, input) + 4 * static_cast<double>(output.size()));
  const auto reduce = [=](Interval rows, const Frame& frame) {
    const float* from = frame.at<const float>(input) + rows.begin * input.strides[0];
    float* to = frame.at<float>(output) + rows.begin * output.strides[0];
    if (is_short) {
      auto* columns = reinterpret_cast<float*>(frame.scratch);
      turner.to_columns(from, input.strides[0], rows.size(), columns);
      operation.each_column({length, rows.size(), columns, turner.block(), to, 1, scale});
    } else {
      operation.each_row(
          {rows.size(), length, from, input.strides[0], to, output.strides[0], scale});
    }
  };
  return {.tasks = partition.tasks(),
          .scratch_bytes = is_short ? turner.bytes() : 0,
          .run = [=](int64_t task, const Frame& frame) {
            partition.for_each(task, [&](int64_t /*matrix*/, Interval rows) {
              for_each_block(rows, turner.block(), [&](Interval block) { reduce(block, frame); });
            });
          }};
}

/// [outer, length, inner] to [outer, parts, inner], by reducing equal parts of each line.
Step parts_step(const Machine& machine, Operation operation, const View& input, const View& output,
                float scale) {
  const int64_t parts = output.shape[1];
  const int64_t inner = input.shape[2];
  const Partition partition(machine, input.shape[0] * parts, inner, kGrain,
                            cycles_for(machine, input));
  return {.tasks = partition.tasks(), .run = [=](int64_t task, const Frame& frame) {
            partition.for_each(task, [&](int64_t group, Interval columns) {
              const Interval part = part_of(input.shape[1], parts, group % parts);
              const float* from = frame.at<const float>(input) + group / parts * input.strides[0] +
                                  part.begin * input.strides[1] + columns.begin;
              float* to = frame.at<float>(output) + offset_of(output, 2, group) + columns.begin;
              if (inner == 1) {
                operation.each_row({1, part.size(), from, 0, to, 1, scale});
              } else {
                operation.each_column(
                    {part.size(), columns.size(), from, input.strides[1], to, 1, scale});
              }
            });
          }};
}

void emit_pass(Planner& planner, Operation operation, const View& input, const View& output,
               float scale) {
  const bool whole_rows = output.shape[1] == 1 && output.shape[2] == 1;
  Step step =
      (whole_rows ? rows_step : parts_step)(planner.machine(), operation, input, output, scale);
  step.kernel = "reduce";
  step.reads = {input};
  step.writes = {output};
  planner.emit(std::move(step));
}

/// Into how many parts to cut the lines. Threads share an image by rows rather than by channels,
/// because each has its own rows in cache from the step before.
int64_t parts_for(const Machine& machine, const View& input) {
  const int64_t outer = input.shape[0];
  const int64_t length = input.shape[1];
  const int64_t longest = kLongestColumn * (input.shape[2] == 1 ? machine.lanes : 1);
  const int64_t threads = machine.tasks_for(machine.threads, cycles_for(machine, input));
  const int64_t sharing = std::clamp<int64_t>(length / kShortestPart, 1, divide_up(threads, outer));
  return round_up(divide_up(length, longest), sharing);
}

/// [outer, length, inner] to [outer, 1, inner].
void emit_reduction(Planner& planner, Operation operation, View input, const View& output,
                    float scale) {
  const Machine& machine = planner.machine();
  const int64_t outer = input.shape[0];
  const int64_t inner = input.shape[2];
  for (int64_t parts = parts_for(machine, input); parts > 1; parts = parts_for(machine, input)) {
    // Several narrow rows that touch are as good as one wide row.
    const int64_t length = input.shape[1];
    const bool folds = inner > 1 && inner < int64_t{4} * machine.lanes && input.strides[1] == inner;
    const int64_t fold = folds ? std::gcd(length, kShortestPart / 2) : 1;
    const View partial = planner.temporary(DType::f32, {outer, parts, fold * inner});
    emit_pass(planner, operation, reshaped(input, {outer, length / fold, fold * inner}).value(),
              partial, 1);
    input = reshaped(partial, {outer, parts * fold, inner}).value();
  }
  emit_pass(planner, operation, input, output, scale);
}

}  // namespace

bool plan_node(Planner& planner, const Node& node, const prim::Reduce& reduce) {
  if (reduce.kind == Kind::argmax || reduce.kind == Kind::argmin) {
    return plan_arg_extreme(planner, node, reduce);
  }
  const std::optional<Operation> operation = operation_for(reduce.kind);
  if (!operation || reduce.axes.empty() ||
      planner.graph().type(node.inputs[0]).dtype != DType::f32) {
    return false;
  }

  // Each range of neighbouring axes is reduced in turn.
  Shape shape = planner.shape(node.inputs[0]);
  const std::vector<Interval> ranges = axis_ranges(shape, reduce.axes);
  View input = planner.input(node.inputs[0], Lines(shape, ranges.front()).layout);
  for (const Interval& axes : ranges) {
    const Lines lines(shape, axes);
    std::fill(shape.begin() + axes.begin, shape.begin() + axes.end, 1);
    const View output = &axes == &ranges.back() ? planner.output(node.outputs[0], lines.layout)
                                                : planner.temporary(DType::f32, shape);
    const float scale = reduce.kind == Kind::mean ? 1 / static_cast<float>(lines.length) : 1;
    emit_reduction(planner, *operation, lines.arrange(input), lines.arrange(output), scale);
    input = output;
  }
  return true;
}

}  // namespace tenon::cpu
