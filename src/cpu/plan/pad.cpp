#include <algorithm>

#include "cpu/plan/copy.h"
#include "cpu/plan/primitives.h"

namespace tenon::cpu {
namespace {

using Mode = prim::Pad::Mode;

/// Pads that repeat the input many times over are rare, and would be slow to plan.
constexpr size_t kMostCopies = 256;

/// `count` output positions along one axis, which take the input's from `start` on, `step` apart.
struct Segment {
  int64_t count;
  int64_t start;
  int64_t step;
};

/// The longest segment that begins at `position`, which counts from the input's first element.
Segment segment_at(Mode mode, int64_t position, int64_t size, int64_t end) {
  const auto wrapped = [&](int64_t period) { return (position % period + period) % period; };
  if (size == 1) return {end - position, 0, 0};
  if (position == 0) return {size, 0, 1};
  if (mode == Mode::edge) {
    return position < 0 ? Segment{-position, 0, 0} : Segment{end - position, size - 1, 0};
  }
  if (mode == Mode::wrap) return {size - wrapped(size), wrapped(size), 1};
  const int64_t period = 2 * (size - 1);
  const int64_t phase = wrapped(period);
  return phase < size - 1 ? Segment{size - 1 - phase, phase, 1}
                          : Segment{period - phase, period - phase, -1};
}

/// The segments that make up one axis of the output, or more than `kMostCopies` of them.
std::vector<Segment> segments_of(Mode mode, int64_t size, int64_t before, int64_t after) {
  std::vector<Segment> segments;
  const int64_t end = size + after;
  for (int64_t position = -before; position < end && segments.size() <= kMostCopies;) {
    Segment segment = segment_at(mode, position, size, end);
    segment.count = std::min(segment.count, end - position);
    segments.push_back(segment);
    position += segment.count;
  }
  return segments;
}

/// One copy for each combination of the axes' segments.
std::vector<Copy> repeating_copies(const View& input, const View& output,
                                   const std::vector<std::vector<Segment>>& segments) {
  std::vector<Copy> copies{{input, output}};
  for (int axis = 0; axis < input.rank(); ++axis) {
    std::vector<Copy> pieces;
    for (const Copy& copy : copies) {
      int64_t position = 0;
      for (const auto& [count, start, step] : segments[axis]) {
        pieces.push_back(
            {sliced(copy.from, axis, start, count, step), sliced(copy.to, axis, position, count)});
        position += count;
      }
    }
    copies = std::move(pieces);
  }
  return copies;
}

/// The interior, and the slabs that are peeled off around it axis by axis.
std::vector<Copy> filling_copies(const View& input, View fill, View output, const Shape& before) {
  std::vector<Copy> copies(1);
  fill.strides.assign(input.shape.size(), 0);
  for (int axis = 0; axis < input.rank(); ++axis) {
    const int64_t end = before[axis] + input.shape[axis];
    for (const Interval slab : {Interval{0, before[axis]}, Interval{end, output.shape[axis]}}) {
      if (slab.empty()) continue;
      const View to = sliced(output, axis, slab.begin, slab.size());
      fill.shape = to.shape;
      copies.push_back({fill, to});
    }
    output = sliced(output, axis, before[axis], input.shape[axis]);
  }
  copies.front() = {input, output};
  return copies;
}

}  // namespace

bool plan_node(Planner& planner, const Node& node, const prim::Pad& pad) {
  const Shape shape = planner.shape(node.inputs[0]);
  const Shape before = to_shape(pad.before);
  std::vector<std::vector<Segment>> segments;
  size_t count = 1;
  for (size_t axis = 0; axis < shape.size() && pad.mode != Mode::constant; ++axis) {
    segments.push_back(segments_of(pad.mode, shape[axis], before[axis], pad.after[axis].value()));
    count *= segments.back().size();
    if (count > kMostCopies) return false;
  }

  const View input = planner.input(node.inputs[0]);
  const View output = planner.output(node.outputs[0], Layout::any);
  Step step = copy_step(planner.machine(),
                        pad.mode == Mode::constant
                            ? filling_copies(input, planner.input(node.inputs[1]), output, before)
                            : repeating_copies(input, output, segments));
  step.kernel = "pad";
  step.reads.front() = input;
  step.writes = {output};
  planner.emit(std::move(step));
  return true;
}

}  // namespace tenon::cpu
