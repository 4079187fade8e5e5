#pragma once

#include <span>
#include <vector>

#include "cuda/plan/step.h"
#include "layout/buffer.h"

namespace tenon::cuda {

/// What the driver gives its own allocations: two lines of the L2 cache.
inline constexpr int64_t kArenaAlignment = 256;

/// What lets a plan's steps run side by side.
struct Order {
  /// By step: the earlier steps that it waits for, without those that these wait for in turn.
  std::vector<std::vector<int>> parents;
  int64_t arena_bytes = 0;
};

/// Finds the order that the steps' reads and writes demand, and places the temporaries. Two share
/// memory only if that order already puts all uses of one before all uses of the other.
Order order_steps(std::span<const Step> steps, std::span<Buffer> buffers);

}  // namespace tenon::cuda
