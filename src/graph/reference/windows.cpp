#include "graph/reference/windows.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/shape.h"
#include "graph/reference/arrays.h"

namespace tenon::reference {
namespace {

/// The input position that a tap joins to an output position; it may lie outside the image.
int64_t source_of(const prim::Window& window, bool transposed, int64_t output, int64_t tap) {
  const int64_t shift = tap * window.dilation - window.pad_before.value();
  if (!transposed) return output * window.stride + shift;
  return (output - shift) % window.stride == 0 ? (output - shift) / window.stride : -1;
}

/// A pooling's window may be far longer than the image.
Interval taps_inside(const prim::Window& window, int64_t output, int64_t size) {
  const int64_t start = source_of(window, false, output, 0);
  const auto taps_before = [&](int64_t place) {
    return place <= start ? 0 : std::min((place - start - 1) / window.dilation + 1, window.size);
  };
  return {taps_before(0), taps_before(size)};
}

}  // namespace

void for_each_window(
    std::span<const prim::Window> windows, bool transposed, const Shape& input, const Shape& output,
    const std::function<void(const Shape& position, std::span<const Tap> taps)>& visit) {
  if (element_count(output) == 0) return;
  Shape position(windows.size());
  std::vector<Tap> taps;
  std::vector<Tap> outer_taps;
  do {
    taps.assign(1, Tap{});
    for (size_t axis = 0; axis < windows.size(); ++axis) {
      const prim::Window& window = windows[axis];
      const int64_t size = input[axis + 1];
      std::swap(taps, outer_taps);
      taps.clear();
      const auto [first, end] =
          transposed ? Interval{0, window.size} : taps_inside(window, position[axis], size);
      for (int64_t tap = first; tap < end; ++tap) {
        const int64_t source = source_of(window, transposed, position[axis], tap);
        if (source < 0 || source >= size) continue;
        for (const Tap& outer : outer_taps) {
          taps.push_back({outer.in_window * window.size + tap, outer.in_image * size + source});
        }
      }
    }
    visit(position, taps);
  } while (next_position(position, std::span(output).subspan(1, windows.size())));
}

}  // namespace tenon::reference
