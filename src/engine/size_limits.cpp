#include "engine/size_limits.h"

#include <cmath>

#include "base/fail.h"
#include "base/memory_limit.h"

namespace tenon::engine {
namespace {

constexpr double kMostBytes = 0x1p40;
// A view, or a tensor between fused layers, is never stored whole.
constexpr double kMostTimesMemory = 16;

double magnitude(const Dim& dim) {
  return std::abs(static_cast<double>(dim.value()));
}

/// An empty axis counts as 1, since strides and loops still span the others.
double bytes_of(const Type& type, std::span<const prim::Window> windows) {
  auto bytes = static_cast<double>(size_of(type.dtype));
  for (int axis = 0; axis < type.rank(); ++axis) {
    double size = std::max(magnitude(type.shape[axis]), 1.0);
    if (axis > 0 && axis <= std::ssize(windows)) {
      const prim::Window& window = windows[axis - 1];
      size =
          std::max({size + magnitude(window.pad_before) + magnitude(window.pad_after),
                    magnitude(window.size) * magnitude(window.dilation), magnitude(window.stride)});
    }
    bytes *= size;
  }
  return bytes;
}

std::span<const prim::Window> windows_of(const Node& node) {
  if (const auto* conv = node.as<prim::Conv>()) return conv->windows;
  if (const auto* pool = node.as<prim::Pool>()) return pool->windows;
  return {};
}

}  // namespace

void check_sizes(const Graph& graph, Device device) {
  double most = kMostBytes;
  if (device == Device())
    most = std::min(most, kMostTimesMemory * static_cast<double>(memory_limit()));
  for (const Node& node : graph.nodes) {
    const auto check = [&](ValueId value, std::span<const prim::Window> windows = {}) {
      const double bytes = bytes_of(graph.type(value), windows);
      if (bytes <= most) return;
      throw Error(fmt::format("{}: out of memory: {}{} spans {:.3g} bytes", describe(node.origins),
                              to_string(graph.type(value)),
                              windows.empty() ? "" : " with its windows", bytes));
    };
    for (const ValueId input : node.inputs) check(input);
    for (const ValueId output : node.outputs) check(output);
    if (!windows_of(node).empty()) check(node.inputs[0], windows_of(node));
  }
}

}  // namespace tenon::engine
