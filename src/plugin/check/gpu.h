#pragma once

#include <functional>
#include <span>

#include "graph/graph.h"

namespace tenon::plugin {

/// What a check needs of a GPU, from the layers that know one.
struct Gpu {
  Device device;
  /// A copy there or back. It follows the work on the default stream, and is complete on return.
  std::function<Tensor(Device to, const Tensor&)> copy;
  /// Runs a graph as an engine does. The tensors are on the host, in the graph's order.
  std::function<std::vector<Tensor>(Graph, std::span<const Tensor>)> run;
};

/// The CPU for null.
inline Device device_of(const Gpu* gpu) {
  return gpu != nullptr ? gpu->device : Device();
}

}  // namespace tenon::plugin
