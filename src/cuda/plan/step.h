#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "cuda/plan/call.h"
#include "graph/graph.h"

namespace tenon::cuda {

/// Work that a plugin queues by itself.
struct Foreign {
  std::vector<Call::Pointer> pointers;
  /// Gets the address of each of `pointers`, and a `CUstream`.
  std::function<void(std::span<void* const> addresses, void* stream)> enqueue;
  bool capturable = false;
};

/// No element of a buffer is written by two steps, and none is read before it is written. So a step
/// depends only on the earlier ones that write buffers which it reads.
struct Step {
  /// For profiles, such as "dot 64x32".
  std::string kernel;
  std::variant<Call, Foreign> work;
  double flops = 0;
  /// The error if the kernel calls `Turn::fail`; "{}" stands for its number. Empty if it cannot.
  std::string failure;

  // Filled in by the planner.
  std::vector<Origin> origins;
  /// The position of the decision that led to this step, or -1.
  int decision = -1;

  const std::vector<Call::Pointer>& pointers() const {
    const auto* call = std::get_if<Call>(&work);
    return call != nullptr ? call->pointers() : std::get<Foreign>(work).pointers;
  }
};

}  // namespace tenon::cuda
