#pragma once

#include <algorithm>
#include <vector>

#include "base/arithmetic.h"
#include "cpu/kernels/dot.h"
#include "tenon/dtype.h"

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

/// Calls `work(panel)` for each panel of `channels` channels in `groups` equal groups, in order. It
/// allocates nothing.
template <class Work>
void for_each_panel(int64_t channels, int64_t groups, const DotKernels& kernels, const Work& work) {
  const int64_t per_group = channels / groups;
  const int64_t vectors = divide_up(per_group, kernels.lanes);
  int64_t start = 0;
  for (int64_t group = 0; group < groups; ++group) {
    for (int64_t done = 0; done < vectors;) {
      int64_t count = std::min<int64_t>(kernels.best_vectors, vectors - done);
      // A panel of one vector is bound by loads, so a spare vector joins others: in a wider panel
      // if there is one, and else in two narrower ones.
      if (vectors - done == count + 1) count += kernels.max_vectors > count ? 1 : -1;
      const int64_t first = group * per_group + done * kernels.lanes;
      const int64_t width = count * kernels.lanes;
      work(Panel{group, {first, std::min(first + width, (group + 1) * per_group)}, width, start});
      start += width;
      done += count;
    }
  }
}

/// The same panels, as a list.
inline std::vector<Panel> cut_into_panels(int64_t channels, int64_t groups,
                                          const DotKernels& kernels) {
  std::vector<Panel> panels;
  panels.reserve(groups *
                 divide_up(channels / groups, int64_t{kernels.best_vectors} * kernels.lanes));
  for_each_panel(channels, groups, kernels, [&](const Panel& panel) { panels.push_back(panel); });
  return panels;
}

inline int64_t total_width(const std::vector<Panel>& panels) {
  return panels.back().start + panels.back().width;
}

/// What the dot kernel spends on one vector of output: two FMAs a cycle, and its store. Integer
/// instructions take two or four steps at once, but some have a separate addition.
constexpr double dot_cycles(double depth, DType packed = DType::f32) {
  return depth * (packed == DType::f32 ? 0.5 : packed == DType::i16 ? 0.3 : 0.15) + 2;
}

}  // namespace tenon::cpu
