// The position of each line's greatest or least element.

#include <limits>

#include "cpu/kernels/reduce.h"
#include "cpu/kernels/select.h"
#include "cpu/plan/lines.h"
#include "cpu/plan/partition.h"
#include "cpu/plan/primitives.h"

namespace tenon::cpu {
namespace {

constexpr double kCyclesPerVector = 3;
/// Below this many vectors, the search's mispredicted branch costs more than transposing the row.
constexpr int64_t kShortRowVectors = 4;
/// Whole vectors of the input, and whole cache lines of results.
constexpr int64_t kColumnGrain = 16;

/// `input` is [outer, length, inner], and `output` is [outer, 1, inner] and dense.
struct Search {
  View input;
  View output;
  void (*extreme_of_rows)(const ReduceCall&) = nullptr;
  void (*position_in_columns)(const PositionCall&) = nullptr;
  SelectKernels::Find find_equal = select_kernels().find_equal;

  const float* matrix(int64_t index, const Frame& frame) const {
    return frame.at<const float>(input) + index * input.strides[0];
  }

  void in_rows(Interval rows, const Frame& frame) const {
    const int64_t length = input.shape[1];
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      float extreme = 0;
      extreme_of_rows({1, length, matrix(row, frame), 0, &extreme});
      frame.at<int64_t>(output)[row] = find_equal(matrix(row, frame), 0, length, extreme);
    }
  }

  void in_short_rows(const ShortRows& turner, Interval rows, const Frame& frame) const {
    auto* columns = reinterpret_cast<float*>(frame.scratch);
    for_each_block(rows, turner.block(), [&](Interval block) {
      turner.to_columns(matrix(block.begin, frame), input.strides[0], block.size(), columns);
      position_in_columns({input.shape[1], block.size(), columns, turner.block(),
                           frame.at<int64_t>(output) + block.begin});
    });
  }

  void in_columns(int64_t index, Interval columns, const Frame& frame) const {
    position_in_columns({input.shape[1], columns.size(), matrix(index, frame) + columns.begin,
                         input.strides[1],
                         frame.at<int64_t>(output) + index * input.shape[2] + columns.begin});
  }
};

}  // namespace

bool plan_arg_extreme(Planner& planner, const Node& node, const prim::Reduce& reduce) {
  const Lines lines(planner.shape(node.inputs[0]), {reduce.axes[0], reduce.axes[0] + 1});
  if (planner.graph().type(node.inputs[0]).dtype != DType::f32 ||
      lines.length > std::numeric_limits<int32_t>::max()) {
    return false;
  }
  const Machine& machine = planner.machine();
  const View input = planner.input(node.inputs[0], lines.layout);
  const View output = planner.output(node.outputs[0], Layout::dense);
  const bool greatest = reduce.kind == prim::Reduce::Kind::argmax;
  const Search search{
      lines.arrange(input), output,
      (greatest ? reduce_kernels().max : reduce_kernels().min).each_row,
      greatest ? select_kernels().greatest_of_columns : select_kernels().least_of_columns};

  const double cycles = kCyclesPerVector * static_cast<double>(input.size()) / machine.lanes;
  const bool has_rows = lines.inner == 1;
  const bool is_short = has_rows && lines.length < kShortRowVectors * machine.lanes;
  const Partition partition =
      has_rows ? Partition(machine, 1, lines.outer, is_short ? kColumnGrain : 1, cycles)
               : Partition(machine, lines.outer, lines.inner, kColumnGrain, cycles);
  const ShortRows turner(lines.length);
  planner.emit({.kernel = "arg extreme",
                .reads = {input},
                .writes = {output},
                .tasks = partition.tasks(),
                .scratch_bytes = is_short ? turner.bytes() : 0,
                .run = [=](int64_t task, const Frame& frame) {
                  partition.for_each(task, [&](int64_t matrix, Interval part) {
                    if (!has_rows) return search.in_columns(matrix, part, frame);
                    is_short ? search.in_short_rows(turner, part, frame)
                             : search.in_rows(part, frame);
                  });
                }});
  return true;
}

}  // namespace tenon::cpu
