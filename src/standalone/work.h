#pragma once

#include "base/arithmetic.h"
#include "base/thread_pool.h"
#include "tenon/kernels.h"

namespace tenon::kernels {

/// Calls `check`, and turns what it throws into a status.
template <class Check>
Status status_of(const Check& check) {
  try {
    check();
    return {};
  } catch (const Error& error) {
    return {error.what()};
  }
}

/// How a kernel's units of work are shared between threads.
class Work {
 public:
  /// Shares are multiples of `grain` units. All of the units take about `cycles`.
  Work(int64_t units, int64_t grain, double cycles, int threads);

  Window whole() const { return {0, units_}; }

  /// Calls `compute(units)` on this thread for a window, or else on all threads for the whole.
  template <class Compute>
  void run(std::optional<Window> window, const Compute& compute) const {
    if (window || tasks_ == 1) {
      if (const Interval units = checked(window.value_or(whole())); !units.empty()) compute(units);
      return;
    }
    Team(threads_).for_each(tasks_, [&](int64_t task, int /*member*/) {
      compute(part_of(units_, tasks_, task, grain_));
    });
  }

 private:
  Interval checked(Window window) const;

  int64_t units_;
  int64_t grain_;
  int threads_;
  int64_t tasks_;
};

}  // namespace tenon::kernels
