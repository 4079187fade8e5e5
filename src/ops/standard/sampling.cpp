#include "ops/standard/sampling.h"

#include <numeric>

namespace tenon::ops {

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
  Builder& builder = pixels.builder();
  // Far more than the 64 of a cubic in three dimensions.
  constexpr size_t kMostTaps = 4096;
  const auto row_of = [](auto earlier, auto position, auto size) {
    return earlier * size + clamp(cast(position, DType::i64), 0, size - 1);
  };
  // Here a position is a row of `pixels`.
  Taps corners{{image, scalar(builder, pixels.dtype(), 1)}};
  for (size_t axis = 0; axis < taps.size(); ++axis) {
    if (corners.size() * taps[axis].size() > kMostTaps)
      unsupported("{} axes are too many to interpolate", taps.size());
    Taps finer;
    for (const Tap& corner : corners) {
      for (const Tap& tap : taps[axis]) {
        finer.push_back({map(row_of, corner.position, tap.position, scalar(builder, extent[axis])),
                         map([](auto a, auto b) { return a * b; }, corner.weight, tap.weight)});
      }
    }
    corners = std::move(finer);
  }
  // An infinity that has no weight must not turn into NaN.
  const auto weigh = [](auto value, auto weight) { return where(weight == 0, 0, value * weight); };
  Arrays terms;
  for (const auto& [row, weight] : corners) {
    terms.push_back(map(weigh, take(pixels, row), unsqueeze(weight, {weight.rank()})));
  }
  return terms;
}

Array interpolate(Array pixels, Array image, const Dims& extent, const std::vector<Taps>& taps) {
  const Arrays terms = weighted_pixels(pixels, image, extent, taps);
  return std::accumulate(terms.begin() + 1, terms.end(), terms[0], [](Array total, Array term) {
    return map([](auto a, auto b) { return a + b; }, total, term);
  });
}

Array pixels_of(Array x) {
  return flatten(move_axis(cast(x, working_type(x.dtype())), 1, x.rank() - 1), x.rank() - 1);
}

Dims extent_of(Array x) {
  const Dims shape = x.shape();
  return {shape.begin() + 2, shape.end()};
}

}  // namespace tenon::ops
