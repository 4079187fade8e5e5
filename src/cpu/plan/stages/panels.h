#pragma once

#include <functional>

#include "cpu/kernels/dot.h"
#include "cpu/plan/stages/stages.h"

namespace tenon::cpu {

/// Output channels that one call of the dot kernel computes.
struct Panel {
  int64_t group;
  Interval channels;
  /// The number of channels, rounded up to whole vectors.
  int64_t width;
  /// The sum of the widths of the panels before it.
  int64_t start;
};

std::vector<Panel> cut_into_panels(int64_t channels, int64_t groups, const DotKernels& kernels);

inline int64_t total_width(const std::vector<Panel>& panels) {
  return panels.back().start + panels.back().width;
}

/// What the dot kernel spends on one vector of output: two FMAs a cycle, and its store.
constexpr double dot_cycles(double depth) {
  return depth / 2 + 2;
}

/// A pack of `rows` rows in each panel. Threads share the calls to `fill`, which gets a panel and
/// its memory.
Tensor pack_panels(DType dtype, const std::vector<Panel>& panels, int64_t rows, int threads,
                   const std::function<void(const Panel&, std::byte*)>& fill);

/// Writes one panel's weights as the dot kernel reads them: tap by tap, each with the window's
/// channels, which for bytes are padded to a multiple of 4.
void pack_weights(const Filter& filter, const Panel& panel, const Extent& window, std::byte* out);

/// The bias, or zeros, laid out like the panels.
Tensor pack_bias(const Filter& filter, const std::vector<Panel>& panels);

}  // namespace tenon::cpu
