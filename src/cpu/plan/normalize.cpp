#include "cpu/kernels/normalize.h"

#include <algorithm>

#include "base/memory.h"
#include "cpu/plan/lines.h"
#include "cpu/plan/partition.h"
#include "cpu/plan/primitives.h"

namespace tenon::cpu {
namespace {

constexpr double kCyclesPerVector = 4;
/// The epilogue follows while this many results are still in the L1 cache.
constexpr int64_t kBlockFloats = 2048;

double cycles_for(const Machine& machine, const View& input) {
  return kCyclesPerVector * static_cast<double>(input.size()) / machine.lanes;
}

/// The step that writes the output. Both views are seen as `matrices` matrices of `width` columns,
/// and `normalize(call, matrix, frame)` fills some rows of one.
template <class Normalize>
Step output_step(const Machine& machine, const View& input, const Planner::Fused& fused,
                 int64_t matrices, int64_t width, const Normalize& normalize) {
  const int64_t rows = input.size() / width;
  const int64_t rows_per_matrix = rows / matrices;
  const View from = reshaped(input, {rows, width}).value();
  const View to = reshaped(fused.output, {rows, width}).value();
  // A row of ours is one row to the epilogue, or several that are dense.
  const int64_t last_axis = input.shape.back();
  const int64_t split = width / last_axis;
  const auto run_block = [=, epilogue = fused.epilogue](int64_t matrix, Interval block,
                                                        const Frame& frame) {
    const int64_t first = matrix * rows_per_matrix + block.begin;
    float* out = frame.at<float>(to) + first * to.strides[0];
    normalize({block.size(), width, frame.at<const float>(from) + first * from.strides[0],
               from.strides[0], out, to.strides[0]},
              matrix, frame);
    if (epilogue.empty()) return;
    epilogue.apply(frame, {first * split, (first + block.size()) * split}, {0, last_axis}, out,
                   split == 1 ? to.strides[0] : last_axis);
  };

  const Partition partition(machine, matrices, rows_per_matrix, 1, cycles_for(machine, input));
  Step step{.kernel = "normalize", .reads = {input}, .writes = {fused.output}};
  step.reads.insert(step.reads.end(), fused.epilogue.reads().begin(), fused.epilogue.reads().end());
  step.tasks = partition.tasks();
  step.run = [=](int64_t task, const Frame& frame) {
    partition.for_each(task, [&](int64_t matrix, Interval part) {
      for_each_block(part, divide_up(kBlockFloats, width),
                     [&](Interval block) { run_block(matrix, block, frame); });
    });
  };
  return step;
}

/// The statistics of the columns of `input`, [matrices, rows, columns]. Each `group` neighbouring
/// columns share theirs.
class ColumnStatistics {
 public:
  ColumnStatistics(Planner& planner, View input, int64_t group, float epsilon)
      : input_(std::move(input)),
        matrices_(input_.shape[0]),
        rows_(input_.shape[1]),
        columns_(input_.shape[2]),
        group_(group),
        epsilon_(epsilon) {
    const Machine& machine = planner.machine();
    const int64_t threads = machine.tasks_for(machine.threads, cycles_for(machine, input_));
    parts_ = std::min(divide_up(threads, matrices_), rows_);
    const int64_t padded = round_up(columns_, kCacheLine / sizeof(double));
    moments_ = planner.temporary(DType::f64, {matrices_ * parts_, 2, padded});
    standardizers_ = planner.temporary(DType::f32, {matrices_, 3, columns_});
  }

  /// Emits the steps that compute the standardizers, [matrices, 3, columns], and returns those.
  View emit(Planner& planner) const {
    constexpr double kCyclesPerMerge = 20;
    const Machine& machine = planner.machine();
    const Partition parts(machine, matrices_ * parts_, 1, 1, cycles_for(machine, input_));
    planner.emit({.kernel = "normalize moments",
                  .reads = {input_},
                  .writes = {moments_},
                  .tasks = parts.tasks(),
                  .run = [*this, parts](int64_t task, const Frame& frame) {
                    parts.for_each(task, [&](int64_t part, Interval) { measure(part, frame); });
                  }});
    const Partition groups(machine, matrices_, columns_ / group_, 1,
                           kCyclesPerMerge * static_cast<double>(matrices_ * columns_));
    planner.emit({.kernel = "normalize statistics",
                  .reads = {moments_, input_},
                  .writes = {standardizers_},
                  .tasks = groups.tasks(),
                  .run = [*this, groups](int64_t task, const Frame& frame) {
                    groups.for_each(task, [&](int64_t matrix, Interval part) {
                      for (int64_t i = part.begin; i < part.end; ++i) merge(matrix, i, frame);
                    });
                  }});
    return standardizers_;
  }

 private:
  /// The first row serves as the pivots of all parts, whose moments then simply add.
  const float* first_row(int64_t matrix, const Frame& frame) const {
    return frame.at<const float>(input_) + matrix * input_.strides[0];
  }

  void measure(int64_t part, const Frame& frame) const {
    const float* pivots = first_row(part / parts_, frame);
    const Interval rows = part_of(rows_, parts_, part % parts_);
    double* sums = frame.at<double>(moments_) + part * moments_.strides[0];
    std::fill_n(sums, moments_.strides[0], 0);
    kernels_.column_moments({rows.size(), columns_, pivots + rows.begin * input_.strides[1],
                             input_.strides[1], pivots, sums, sums + moments_.strides[1]});
  }

  void merge(int64_t matrix, int64_t group, const Frame& frame) const {
    const int64_t first = group * group_;
    const float* pivots = first_row(matrix, frame) + first;
    const auto rows = static_cast<double>(rows_);
    double sum = 0;
    double squares = 0;
    for (int64_t column = 0; column < group_; ++column) {
      double column_sum = 0;
      for (int64_t part = matrix * parts_; part < (matrix + 1) * parts_; ++part) {
        const double* moments = frame.at<const double>(moments_) + part * moments_.strides[0];
        column_sum += moments[first + column];
        squares += moments[moments_.strides[1] + first + column];
      }
      // From the column's pivot to the group's.
      const double distance = static_cast<double>(pivots[column]) - pivots[0];
      sum += column_sum + rows * distance;
      squares += (2 * column_sum + rows * distance) * distance;
    }
    const double count = rows * static_cast<double>(group_);
    const double offset = sum / count;
    const Standardizer result(pivots[0] + offset, squares / count - offset * offset, epsilon_);
    float* out = frame.at<float>(standardizers_) + matrix * standardizers_.strides[0] + first;
    std::fill_n(out, group_, result.center);
    std::fill_n(out + columns_, group_, result.factor);
    std::fill_n(out + 2 * columns_, group_, result.shift);
  }

  View input_;
  int64_t matrices_;
  int64_t rows_;
  int64_t columns_;
  int64_t group_;
  float epsilon_;
  int64_t parts_ = 1;
  View moments_;
  View standardizers_;
  NormalizeKernels kernels_ = normalize_kernels();
};

}  // namespace

bool plan_node(Planner& planner, const Node& node, const prim::Normalize& normalize) {
  if (planner.graph().type(node.inputs[0]).dtype != DType::f32) return false;
  const Shape shape = planner.shape(node.inputs[0]);
  const std::vector<Interval> ranges = axis_ranges(shape, normalize.axes);
  // A second range of axes at the end makes groups of channels.
  const bool grouped = ranges.size() == 2 && Lines(shape, ranges[1]).inner == 1;
  if (ranges.size() != 1 && !grouped) return false;

  const Machine& machine = planner.machine();
  const Lines lines(shape, ranges[0]);
  const View input = planner.input(node.inputs[0], lines.layout);
  const Planner::Fused fused = planner.fused_output(lines.layout);
  const NormalizeKernels& kernels = normalize_kernels();
  if (lines.inner == 1) {
    planner.emit(output_step(
        machine, input, fused, 1, lines.length,
        [each_row = kernels.each_row, epsilon = normalize.epsilon](
            const NormalizeCall& call, int64_t, const Frame&) { each_row(call, epsilon); }));
    return true;
  }

  const int64_t group = grouped ? Lines(shape, ranges[1]).length : 1;
  const View standardizers =
      ColumnStatistics(planner, lines.arrange(input), group, normalize.epsilon).emit(planner);
  Step step = output_step(
      machine, input, fused, lines.outer, lines.inner,
      [each_column = kernels.each_column, standardizers](const NormalizeCall& call, int64_t matrix,
                                                         const Frame& frame) {
        each_column(call, frame.at<const float>(standardizers) + matrix * standardizers.strides[0]);
      });
  step.reads.push_back(standardizers);
  planner.emit(std::move(step));
  return true;
}

}  // namespace tenon::cpu
