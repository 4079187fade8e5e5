#include "ops/standard/sampling.h"

#include <numeric>

namespace tenon::ops {
namespace {

/// Each combination of taps, with a row of `pixels` for its position. One without weight gets the
/// row of zeros, so that no infinity can turn it into NaN.
Taps corners_of(Array image, const Dims& extent, const std::vector<Taps>& taps, Array pixels) {
  // Far more than the 64 of a cubic in three dimensions.
  constexpr size_t kMostCorners = 4096;
  Builder& builder = image.builder();
  const Array zero_row = scalar(builder, pixels.dim(0) - 1);
  const auto index_of = [](auto position, auto weight, auto size, auto zeros) {
    return where(weight == 0, zeros, clamp(cast(position, DType::i64), 0, size - 1));
  };
  const auto row_of = [](auto earlier, auto index, auto size, auto zeros) {
    return min(earlier * size + index, zeros);
  };

  Taps corners{{image, scalar(builder, pixels.dtype(), 1)}};
  for (size_t axis = 0; axis < taps.size(); ++axis) {
    if (corners.size() * taps[axis].size() > kMostCorners)
      unsupported("{} axes are too many to interpolate", taps.size());
    const Array size = scalar(builder, extent[axis]);
    Taps finer;
    for (const Tap& tap : taps[axis]) {
      const Array index = map(index_of, tap.position, tap.weight, size, zero_row);
      for (const Tap& corner : corners) {
        finer.push_back(
            {map(row_of, corner.position, index, size, zero_row), corner.weight * tap.weight});
      }
    }
    corners = std::move(finer);
  }
  return corners;
}

}  // namespace

Taps linear_taps(Array position) {
  return {{map([](auto x) { return floor(x); }, position),
           map([](auto x) { return 1 - (x - floor(x)); }, position)},
          {map([](auto x) { return floor(x) + 1; }, position),
           map([](auto x) { return x - floor(x); }, position)}};
}

Taps zero_outside(Taps taps, const Dim& size) {
  const auto inside = [](auto weight, auto position, auto end) {
    return where((position < 0) | (position >= end), 0, weight);
  };
  for (auto& [position, weight] : taps) {
    weight =
        map(inside, weight, position, cast(scalar(position.builder(), size), position.dtype()));
  }
  return taps;
}

Arrays weighted_pixels(Array pixels, Array image, const Dims& extent,
                       const std::vector<Taps>& taps) {
  // Rows of so few channels would leave most of each vector idle, so each is a plane of its own.
  constexpr int64_t kFewChannels = 4;
  const bool by_planes = pixels.dim(1).is_constant() && pixels.dim(1).value() <= kFewChannels;
  const Array table = by_planes ? transpose(pixels, {1, 0}) : pixels;
  Arrays terms;
  for (const auto& [row, weight] : corners_of(image, extent, taps, pixels)) {
    terms.push_back(by_planes ? move_axis(take(table, row, 1) * weight, 0, row.rank())
                              : take(table, row) * unsqueeze(weight, {weight.rank()}));
  }
  return terms;
}

Array interpolate(Array pixels, Array image, const Dims& extent, const std::vector<Taps>& taps) {
  const Arrays terms = weighted_pixels(pixels, image, extent, taps);
  return std::accumulate(terms.begin() + 1, terms.end(), terms[0]);
}

Array pixels_of(Array x) {
  const Array rows =
      flatten(move_axis(cast(x, working_type(x.dtype())), 1, x.rank() - 1), x.rank() - 1);
  return concat({rows, filled(x.builder(), rows.dtype(), 0, {1, x.dim(1)})}, 0);
}

Dims extent_of(Array x) {
  const Dims shape = x.shape();
  return {shape.begin() + 2, shape.end()};
}

}  // namespace tenon::ops
