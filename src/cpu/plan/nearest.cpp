// Nearest-neighbour resizes in any type.

#include <algorithm>
#include <cstring>
#include <numeric>

#include "cpu/plan/primitives.h"
#include "graph/resample.h"

namespace tenon::cpu {

bool plan_nearest(Planner& planner, const Node& node, const prim::Resize& resize) {
  const Shape shape = planner.shape(node.inputs[0]);
  if (resize.mode != prim::Resize::Mode::nearest) return false;
  std::vector<Shape> sources(shape.size());
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (!resize.axes[axis]) continue;
    const Resampling table = resampling(resize, axis, shape[axis]);
    if (!table.outside.empty()) return false;
    sources[axis].assign(table.indices.begin(), table.indices.end());
  }

  Step step{.kernel = "resize", .reads = {planner.input(node.inputs[0], Layout::unit_inner)}};
  step.writes = {planner.output(node.outputs[0], Layout::unit_inner)};
  const View& in = step.reads[0];
  const View& out = step.writes[0];
  const auto element = static_cast<int64_t>(size_of(in.dtype));
  // For each axis, the offset in bytes of what each position copies.
  for (int axis = 0; axis < in.rank(); ++axis) {
    Shape& offsets = sources[axis];
    if (offsets.empty()) {
      offsets.resize(shape[axis]);
      std::iota(offsets.begin(), offsets.end(), 0);
    }
    for (int64_t& offset : offsets) offset *= in.strides[axis] * element;
  }
  const auto is_run = [&](const Shape& offsets) {
    return std::ranges::adjacent_find(
               offsets, [&](int64_t a, int64_t b) { return b != a + element; }) == offsets.end();
  };
  const bool in_runs = in.rank() > 1 && is_run(sources.back());
  const int across = in.rank() - (in_runs ? 2 : 1);
  const int64_t run = (in_runs ? out.shape.back() : 1) * element;
  const int64_t start = in_runs ? sources.back()[0] : 0;
  const int64_t rows = out.bytes() / run / out.shape[across];

  constexpr double kCyclesPerRun = 8;
  step.tasks =
      planner.machine().tasks_for(rows, static_cast<double>(out.bytes()) *
                                            (kCyclesPerRun / static_cast<double>(run) + 1.0 / 16));
  step.run = [=, tasks = step.tasks](int64_t task, const Frame& frame) {
    const Interval mine = part_of(rows, tasks, task);
    for (int64_t row = mine.begin; row < mine.end; ++row) {
      const std::byte* from = frame.at<const std::byte>(in) + start;
      std::byte* to = frame.at<std::byte>(out);
      for (int64_t axis = across - 1, rest = row; axis >= 0; rest /= out.shape[axis--]) {
        from += sources[axis][rest % out.shape[axis]];
        to += rest % out.shape[axis] * out.strides[axis] * element;
      }
      for (const int64_t offset : sources[across]) {
        std::memcpy(to, from + offset, run);
        to += out.strides[across] * element;
      }
    }
  };
  planner.emit(std::move(step));
  return true;
}

}  // namespace tenon::cpu
