#pragma once

#include <functional>
#include <span>

#include "graph/primitives.h"

namespace tenon::reference {

/// An input pixel under a window. Both numbers are row-major over the spatial axes.
struct Tap {
  int64_t in_window = 0;
  int64_t in_image = 0;
};

/// Calls `visit` with each spatial position of the output, in row-major order, and the taps of its
/// window that fall inside the image. The shapes are [batch, spatial..., channels].
void for_each_window(
    std::span<const prim::Window> windows, bool transposed, const Shape& input, const Shape& output,
    const std::function<void(const Shape& position, std::span<const Tap> taps)>& visit);

}  // namespace tenon::reference
