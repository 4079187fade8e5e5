#pragma once

#include <span>
#include <vector>

#include "cpu/plan/machine.h"
#include "cpu/plan/step.h"

namespace tenon::cpu {

/// An output this large would not stay in any cache, so it is written past them.
inline constexpr int64_t kStreamingBytes = int64_t{16} << 20;

/// Two views of one shape and type, with any strides.
struct Copy {
  View from;
  View to;
};

/// One step that does all of the copies. None may read or write what another writes.
Step copy_step(const Machine& machine, std::span<const Copy> copies);

/// The view's axes from the largest stride to the smallest, after those of size 1.
std::vector<int> memory_order(const View& view);

}  // namespace tenon::cpu
