#include "ops/registry.h"
#include "ops/standard/computed_axes.h"
#include "ops/standard/sampling.h"

namespace tenon::ops {
namespace {

enum class Mode : uint8_t { linear, nearest, cubic };
enum class Padding : uint8_t { zeros, border, reflection };

Taps cubic_taps(Array position) {
  Taps taps;
  for (int offset = -1; offset <= 2; ++offset) {
    const auto weight = [=](auto x) {
      constexpr double kA = -0.75;
      const Traced d = abs(x - floor(x) - offset);
      return offset == 0 || offset == 1 ? (d * (kA + 2) - (kA + 3)) * d * d + 1
                                        : (((d - 5) * d + 8) * d - 4) * kA;
    };
    taps.push_back(
        {map([=](auto x) { return floor(x) + offset; }, position), map(weight, position)});
  }
  return taps;
}

/// `coordinate` runs from -1 to 1 over an axis of this size.
Taps taps_along(const Context& node, Array coordinate, const Dim& size) {
  const auto mode = node.choice<Mode>("mode", {{"linear", Mode::linear},
                                               {"bilinear", Mode::linear},
                                               {"nearest", Mode::nearest},
                                               {"cubic", Mode::cubic},
                                               {"bicubic", Mode::cubic}});
  const auto padding = node.choice<Padding>("padding_mode", {{"zeros", Padding::zeros},
                                                             {"border", Padding::border},
                                                             {"reflection", Padding::reflection}});
  const bool aligned = node.flag("align_corners");
  const Array length = cast(scalar(node.builder(), size), coordinate.dtype());
  const auto in_pixels = [&](auto x, auto count) {
    return aligned ? (x + 1) / 2 * (count - 1) : ((x + 1) * count - 1) / 2;
  };
  const Array position = map(in_pixels, coordinate, length);

  Taps taps = mode == Mode::nearest  ? Taps{{map([](auto x) { return round(x); }, position),
                                             scalar(node.builder(), position.dtype(), 1)}}
              : mode == Mode::linear ? linear_taps(position)
                                     : cubic_taps(position);
  if (padding == Padding::zeros) return zero_outside(std::move(taps), size);
  if (padding == Padding::border) return taps;
  // The mirrors are at the centres of the outer pixels, or at their edges.
  const auto reflect = [&](auto x, auto count) {
    const double margin = aligned ? 0 : 0.5;
    const Traced period = max(aligned ? count - 1 : count, 1) * 2;
    return abs(x + margin - round((x + margin) / period) * period) - margin;
  };
  for (Tap& tap : taps) tap.position = map(reflect, tap.position, length);
  return taps;
}

Array grid_sample(const Context& node) {
  const Array x = node.input(0);
  require_rank(x, 3, "the input");
  const int last = x.rank() - 1;
  const Array grid = cast(node.input(1), working_type(x.dtype()));
  if (grid.rank() != x.rank() || differ(grid.dim(0), x.dim(0)) ||
      differ(grid.dim(last), last - 1)) {
    invalid("the grid {} does not fit the input {}", grid.shape(), x.shape());
  }
  const Dims extent = extent_of(x);
  std::vector<Taps> taps;
  taps.reserve(extent.size());
  // The grid has the last axis first.
  for (int axis = 0; axis < last - 1; ++axis) {
    taps.push_back(taps_along(node, pick(grid, last, last - 2 - axis), extent[axis]));
  }
  const Array image = along_axis(iota(node.builder(), x.dim(0)), 0, last);
  return cast(move_axis(interpolate(pixels_of(x), image, extent, taps), last, 1), x.dtype());
}

/// The standard's function for this has branches of different ranks.
Array affine_grid(const Context& node) {
  Builder& builder = node.builder();
  const Array matrices = cast(node.input(0), working_type(node.input(0).dtype()));
  const Dims size = as_sizes(node.input(1));
  const int axes = static_cast<int>(size.size()) - 2;
  if (axes < 1 || matrices.rank() != 3 || differ(matrices.dim(1), axes) ||
      differ(matrices.dim(2), axes + 1)) {
    invalid("the matrices {} do not fit the size {}", matrices.shape(), size);
  }
  const auto column = [&](int index) {
    return unsqueeze(pick(matrices, 2, index), axes_between(1, axes + 1));
  };
  const auto coordinate = [&](auto index, auto count) {
    return node.flag("align_corners") ? index * 2 / max(count - 1, 1) - 1
                                      : (index * 2 + 1) / count - 1;
  };
  Array grid = column(axes);
  for (int axis = 0; axis < axes; ++axis) {
    const Array line = map(coordinate, cast(iota(builder, size[2 + axis]), grid.dtype()),
                           cast(scalar(builder, size[2 + axis]), grid.dtype()));
    grid = map([](auto total, auto factor, auto x) { return total + factor * x; }, grid,
               column(axes - 1 - axis), along_axis(line, 1 + axis, axes + 2));
  }
  return cast(grid, node.input(0).dtype());
}

TENON_OPERATOR(kOnnx, "AffineGrid", 20, affine_grid);
TENON_OPERATOR(kOnnx, "GridSample", 16, grid_sample);
TENON_OPERATOR("com.microsoft", "GridSample", 1, grid_sample);

}  // namespace
}  // namespace tenon::ops
