#pragma once

#include <algorithm>

#include "base/arithmetic.h"
#include "cpu/plan/machine.h"

namespace tenon::cpu {

/// Shares `groups` groups of `size` items each, such as the rows of several images, evenly between
/// tasks. Groups are cut only at multiples of `grain`.
class Partition {
 public:
  /// `cycles` is about what all of the items take.
  Partition(const Machine& machine, int64_t groups, int64_t size, int64_t grain, double cycles)
      : groups_(groups),
        size_(size),
        grain_(grain),
        grains_(divide_up(size, grain)),
        tasks_(machine.tasks_for(groups * grains_, cycles)) {}

  int64_t tasks() const { return tasks_; }

  /// For tasks that pay to start on a group: goes down to as few as one per thread, to give each
  /// this many items.
  Partition with_tasks_of_at_least(int64_t items, const Machine& machine) const {
    const int64_t per_thread = std::max<int64_t>(1, groups_ * size_ / items / machine.threads);
    Partition result = *this;
    result.tasks_ = std::min(tasks_, per_thread * machine.threads);
    return result;
  }

  /// Calls `work(group, items)` for each group that the task has a part of, in order.
  template <class Work>
  void for_each(int64_t task, const Work& work) const {
    const Interval share = part_of(groups_ * grains_, tasks_, task);
    for (int64_t group = share.begin / grains_; group * grains_ < share.end; ++group) {
      const int64_t first = group * grains_;
      work(group, Interval{std::max<int64_t>(0, (share.begin - first) * grain_),
                           std::min(size_, (share.end - first) * grain_)});
    }
  }

 private:
  int64_t groups_;
  int64_t size_;
  int64_t grain_;
  int64_t grains_;
  int64_t tasks_;
};

/// Calls `work(block)` for the pieces of `range`, which have `size` items but for the last.
template <class Work>
void for_each_block(Interval range, int64_t size, const Work& work) {
  for (int64_t begin = range.begin; begin < range.end; begin += size) {
    work(Interval{begin, std::min(range.end, begin + size)});
  }
}

}  // namespace tenon::cpu
