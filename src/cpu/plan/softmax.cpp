#include "cpu/kernels/softmax.h"

#include "cpu/plan/lines.h"
#include "cpu/plan/partition.h"
#include "cpu/plan/primitives.h"

namespace tenon::cpu {
namespace {

constexpr double kCyclesPerVector = 8;
/// Below this many vectors, finding a row's maximum and sum costs more than transposing it twice.
constexpr int64_t kShortRowVectors = 4;
/// Whole strips of the kernel, and whole cache lines.
constexpr int64_t kColumnGrain = 64;

/// Views are [outer, length, inner].
struct Softmax {
  View input;
  View output;
  bool log = false;
  SoftmaxKernels kernels = softmax_kernels();

  void of_rows(Interval rows, const Frame& frame) const {
    kernels.each_row({rows.size(), input.shape[1],
                      frame.at<const float>(input) + rows.begin * input.strides[0],
                      input.strides[0], frame.at<float>(output) + rows.begin * output.strides[0],
                      output.strides[0], log});
  }

  void of_short_rows(const ShortRows& turner, Interval rows, const Frame& frame) const {
    auto* columns = reinterpret_cast<float*>(frame.scratch);
    for_each_block(rows, turner.block(), [&](Interval block) {
      turner.to_columns(frame.at<const float>(input) + block.begin * input.strides[0],
                        input.strides[0], block.size(), columns);
      kernels.each_column(
          {input.shape[1], block.size(), columns, turner.block(), columns, turner.block(), log});
      turner.to_rows(columns, block.size(),
                     frame.at<float>(output) + block.begin * output.strides[0], output.strides[0]);
    });
  }

  void of_columns(int64_t matrix, Interval columns, const Frame& frame) const {
    kernels.each_column({input.shape[1], columns.size(),
                         frame.at<const float>(input) + matrix * input.strides[0] + columns.begin,
                         input.strides[1],
                         frame.at<float>(output) + matrix * output.strides[0] + columns.begin,
                         output.strides[1], log});
  }
};

}  // namespace

bool plan_node(Planner& planner, const Node& node, const prim::Softmax& softmax) {
  if (planner.graph().type(node.inputs[0]).dtype != DType::f32) return false;
  const Machine& machine = planner.machine();
  const Lines lines(planner.shape(node.inputs[0]), {softmax.axis, softmax.axis + 1});
  const View input = planner.input(node.inputs[0], lines.layout);
  const View output = planner.output(node.outputs[0], lines.layout);
  const Softmax work{lines.arrange(input), lines.arrange(output), softmax.log};

  const double cycles = kCyclesPerVector * static_cast<double>(input.size()) / machine.lanes;
  const bool has_rows = lines.inner == 1;
  const bool is_short = lines.length < kShortRowVectors * machine.lanes && lines.outer >= 4;
  const Partition partition =
      has_rows ? Partition(machine, 1, lines.outer, is_short ? kColumnGrain : 1, cycles)
               : Partition(machine, lines.outer, lines.inner, kColumnGrain, cycles);
  const ShortRows turner(lines.length);
  planner.emit({.kernel = "softmax",
                .reads = {input},
                .writes = {output},
                .tasks = partition.tasks(),
                .scratch_bytes = has_rows && is_short ? turner.bytes() : 0,
                .run = [=](int64_t task, const Frame& frame) {
                  partition.for_each(task, [&](int64_t matrix, Interval part) {
                    if (!has_rows) return work.of_columns(matrix, part, frame);
                    is_short ? work.of_short_rows(turner, part, frame) : work.of_rows(part, frame);
                  });
                }});
  return true;
}

}  // namespace tenon::cpu
