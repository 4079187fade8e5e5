// Top-k of floats. Vectors skip what cannot beat the k-th best so far, and the rest is ranked as
// integers.

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "cpu/kernels/select.h"
#include "cpu/plan/lines.h"
#include "cpu/plan/partition.h"
#include "cpu/plan/primitives.h"

namespace tenon::cpu {
namespace {

constexpr double kCyclesPerVector = 2;
constexpr double kCyclesPerResult = 200;
/// Up to this many results are kept in order, where an insertion moves a few cache lines at most.
constexpr int64_t kMostInserted = 64;

/// An element's rank above its position, so that the least key is the first result.
using Key = uint64_t;

uint32_t position_in(Key key) {
  return static_cast<uint32_t>(key);
}

/// Puts the keys of a row's first `count` results in order.
struct Selection {
  int64_t length = 0;
  int64_t count = 0;
  bool largest = true;
  SelectKernels::Find find = largest ? select_kernels().find_above : select_kernels().find_below;

  /// How many keys `run` needs room for.
  int64_t room() const { return count <= kMostInserted ? count : std::min(length, 2 * count); }

  void run(const float* row, std::span<Key> keys) const {
    for (int64_t i = 0; i < room(); ++i) keys[i] = key_of(row, i);
    count <= kMostInserted ? insert_each(row, keys) : prune_in_batches(row, keys);
  }

 private:
  /// NaN is the greatest, and the two zeros are equal.
  Key key_of(const float* row, int64_t position) const {
    constexpr uint32_t kSign = 0x80000000;
    const float value = row[position];
    const auto bits = std::bit_cast<uint32_t>(value + 0.0F);
    const uint32_t ascending = std::isnan(value) ? ~0U : bits ^ (bits >= kSign ? ~0U : kSign);
    return Key{largest ? ~ascending : ascending} << 32U | static_cast<Key>(position);
  }

  void insert_each(const float* row, std::span<Key> keys) const {
    std::ranges::sort(keys);
    for (int64_t i = count; (i = find(row, i, length, row[position_in(keys.back())])) < length;
         ++i) {
      const Key key = key_of(row, i);
      if (key > keys.back()) continue;
      int64_t place = count - 1;
      for (; place > 0 && keys[place - 1] > key; --place) keys[place] = keys[place - 1];
      keys[place] = key;
    }
  }

  /// Whenever the room is full, the better half stays.
  void prune_in_batches(const float* row, std::span<Key> keys) const {
    int64_t filled = room();
    for (int64_t i = filled; filled > count;) {
      std::ranges::nth_element(keys.first(filled), keys.begin() + count - 1);
      const float bar = row[position_in(keys[count - 1])];
      for (filled = count; filled < room() && (i = find(row, i, length, bar)) < length; ++i) {
        keys[filled++] = key_of(row, i);
      }
    }
    std::ranges::sort(keys.first(count));
  }
};

/// Views are [outer, length or count, inner].
struct TopK {
  View input;
  View values;
  View indices;
  Selection selection;

  /// The keys, and then a copy of a line that is not contiguous.
  int64_t scratch_bytes() const {
    const int64_t copied = input.shape[2] > 1 ? selection.length : 0;
    return selection.room() * int64_t{sizeof(Key)} + copied * int64_t{sizeof(float)};
  }

  void of_line(int64_t matrix, int64_t column, const Frame& frame) const {
    const std::span keys(reinterpret_cast<Key*>(frame.scratch), selection.room());
    const float* row = frame.at<const float>(input) + matrix * input.strides[0] + column;
    if (input.shape[2] > 1) {
      auto* copy = reinterpret_cast<float*>(frame.scratch + keys.size_bytes());
      for (int64_t i = 0; i < selection.length; ++i) copy[i] = row[i * input.strides[1]];
      row = copy;
    }
    selection.run(row, keys);
    float* best = frame.at<float>(values) + matrix * values.strides[0] + column;
    int64_t* places = frame.at<int64_t>(indices) + matrix * indices.strides[0] + column;
    for (int64_t i = 0; i < selection.count; ++i) {
      best[i * values.strides[1]] = row[position_in(keys[i])];
      places[i * indices.strides[1]] = position_in(keys[i]);
    }
  }
};

}  // namespace

bool plan_node(Planner& planner, const Node& node, const prim::TopK& top_k) {
  const Lines lines(planner.shape(node.inputs[0]), {top_k.axis, top_k.axis + 1});
  if (planner.graph().type(node.inputs[0]).dtype != DType::f32 ||
      lines.length > std::numeric_limits<uint32_t>::max()) {
    return false;
  }
  const Machine& machine = planner.machine();
  const View input = planner.input(node.inputs[0], lines.layout);
  const View values = planner.output(node.outputs[0], Layout::dense);
  const View indices = planner.output(node.outputs[1], Layout::dense);
  const TopK work{lines.arrange(input),
                  lines.arrange(values),
                  lines.arrange(indices),
                  {lines.length, top_k.count.value(), top_k.largest}};

  const double cycles = kCyclesPerVector * static_cast<double>(input.size()) / machine.lanes +
                        kCyclesPerResult * static_cast<double>(values.size());
  const Partition partition(machine, lines.outer, lines.inner, 1, cycles);
  planner.emit({.kernel = "top k",
                .reads = {input},
                .writes = {values, indices},
                .tasks = partition.tasks(),
                .scratch_bytes = work.scratch_bytes(),
                .run = [=](int64_t task, const Frame& frame) {
                  partition.for_each(task, [&](int64_t matrix, Interval columns) {
                    for (int64_t column = columns.begin; column < columns.end; ++column) {
                      work.of_line(matrix, column, frame);
                    }
                  });
                }});
  return true;
}

}  // namespace tenon::cpu
