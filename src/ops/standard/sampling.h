#pragma once

#include "ops/array.h"

/// Reading an image between its pixels, as gathers and weighted sums.
namespace tenon::ops {

/// A whole coordinate along one axis, held as a float, and its weight.
struct Tap {
  Array position;
  Array weight;
};
using Taps = std::vector<Tap>;

/// The two neighbours of each position.
Taps linear_taps(Array position);
/// A tap outside an axis of this size gets the weight 0.
Taps zero_outside(Taps taps, const Dim& size);

/// `pixels` is from `pixels_of`. There are taps for each axis of `extent`,
/// which broadcast against each other and against `image`, an int64. A tap outside the image reads
/// its edge. Gives one weighted pixel, [points..., channels], for each combination of taps.
Arrays weighted_pixels(Array pixels, Array image, const Dims& extent,
                       const std::vector<Taps>& taps);
/// The sum of those.
Array interpolate(Array pixels, Array image, const Dims& extent, const std::vector<Taps>& taps);

/// From [images, channels, extent...] to a row of channels for each pixel, and a last row of zeros.
/// It is float32 at least.
Array pixels_of(Array x);
Dims extent_of(Array x);

}  // namespace tenon::ops
