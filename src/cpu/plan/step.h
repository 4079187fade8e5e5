#pragma once

#include <functional>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "layout/view.h"

namespace tenon::cpu {

/// The memory of one thread in one run.
struct Frame {
  std::byte* const* buffers = nullptr;
  /// `Step::scratch_bytes` of this thread's own, aligned to a cache line.
  std::byte* scratch = nullptr;

  /// The view's first element. `T` is its element type or `std::byte`.
  template <class T>
  T* at(const View& view) const {
    const size_t size =
        std::is_same_v<std::remove_const_t<T>, std::byte> ? size_of(view.dtype) : sizeof(T);
    return reinterpret_cast<T*>(buffers[view.buffer] + view.offset * static_cast<int64_t>(size));
  }
};

/// Work that threads share, with a barrier after it. A thread prefers the same part of the task
/// range in every step, so tasks should be numbered in the order of the output's rows.
struct Step {
  std::string kernel;
  /// Every view that `run` touches, which keeps its buffer alive. The main input comes first.
  std::vector<View> reads;
  std::vector<View> writes;
  double flops = 0;
  int64_t tasks = 1;
  int64_t scratch_bytes = 0;
  /// Called once per task, on any thread. It must not allocate, and may throw `Error`.
  std::function<void(int64_t task, const Frame& frame)> run;
  /// Reads whose element at a position is last needed before the output's element at that position
  /// is written. The output may lie on one of them if nothing needs it later.
  std::vector<View> overwritable;
  /// Packed weights, which no view names.
  int64_t weight_bytes = 0;
  /// Filled in by the planner.
  std::vector<Origin> origins;
};

}  // namespace tenon::cpu
