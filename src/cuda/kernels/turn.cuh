#pragma once

#include "ptx/basics.cuh"
#include "turn_state.h"

namespace tenon::cuda {

/// A kernel may start while those before it still run. Every thread must call `wait`, and until
/// then may touch no global memory but constants. Pointers to other data must not be
/// `__restrict__`, which would let the compiler load early.
struct Turn : TurnState {
  /// It also lets the next kernels start. Any sooner, they would crowd out this one.
  void wait() const {
    wait_for_dependencies();
    launch_dependents();
    if (stamp != 0 && (threadIdx.x | blockIdx.x | blockIdx.y | blockIdx.z) == 0) {
      *reinterpret_cast<uint64_t*>(stamp) = nanoseconds();
    }
  }

  /// Makes the run throw `Step::failure`. The kernel goes on, and must stay within its memory.
  void fail(int64_t number) const {
    auto* report = reinterpret_cast<volatile int64_t*>(failure);
    if (report[0] != 0) return;
    report[1] = number;
    report[0] = step + 1;
  }
};

}  // namespace tenon::cuda
