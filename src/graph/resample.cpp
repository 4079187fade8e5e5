#include "graph/resample.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <utility>

#include "base/fail.h"
#include "base/memory_limit.h"

namespace tenon {
namespace {

using prim::Resize;

/// Of two whole numbers.
struct Fraction {
  double numerator = 0;
  double denominator = 1;
};

/// The simplest fraction that rounds to `scale`. The float 0.2 is slightly more than the fifth that
/// was meant, and taken literally it would put every output just short of its input.
Fraction simplest_fraction(float scale) {
  // The convergents of its continued fraction.
  Fraction previous{0, 1};
  Fraction current{1, 0};
  double rest = scale;
  while (std::isfinite(rest)) {
    const double whole = std::floor(rest);
    previous = std::exchange(current, {whole * current.numerator + previous.numerator,
                                       whole * current.denominator + previous.denominator});
    if (static_cast<float>(current.numerator / current.denominator) == scale) break;
    rest = 1 / (rest - whole);
  }
  return current;
}

/// Where each output lies in the input. The scale is kept as a fraction and each formula divides
/// once, in double, so a position that is exactly a tie or an end comes out exactly so.
class Mapping {
 public:
  Mapping(Resize::Coordinates coordinates, const Resize::Axis& axis, int64_t input_size)
      : coordinates_(coordinates),
        input_(static_cast<double>(input_size)),
        output_(static_cast<double>(axis.size.value())),
        scale_(axis.scale ? simplest_fraction(*axis.scale) : Fraction{output_, input_}),
        crop_start_(axis.crop_start),
        crop_end_(axis.crop_end) {}

  double scale() const { return scale_.numerator / scale_.denominator; }

  double position(double index) const {
    using enum Resize::Coordinates;
    const bool single = output_ == 1;
    switch (coordinates_) {
      case half_pixel: break;
      case half_pixel_symmetric: return (input_ - 1) / 2 + unscale(index - (output_ - 1) / 2);
      case pytorch_half_pixel:
        if (single) return 0;
        break;
      case tf_half_pixel_for_nearest: return unscale(index + 0.5);
      case align_corners: return single ? 0 : index * (input_ - 1) / (output_ - 1);
      case asymmetric: return unscale(index);
      case crop_and_resize: {
        const double length = (crop_end_ - crop_start_) * (input_ - 1);
        return crop_start_ * (input_ - 1) + (single ? length / 2 : index * length / (output_ - 1));
      }
    }
    return unscale(index + 0.5) - 0.5;
  }

 private:
  double unscale(double length) const { return length * scale_.denominator / scale_.numerator; }

  Resize::Coordinates coordinates_;
  double input_;
  double output_;
  Fraction scale_;
  double crop_start_;
  double crop_end_;
};

double nearest(Resize::Rounding rounding, double position) {
  const double below = std::floor(position);
  const double fraction = position - below;
  switch (rounding) {
    case Resize::Rounding::prefer_floor: return fraction > 0.5 ? below + 1 : below;
    case Resize::Rounding::prefer_ceil: return fraction >= 0.5 ? below + 1 : below;
    case Resize::Rounding::ceil: return std::ceil(position);
    case Resize::Rounding::floor: break;
  }
  return below;
}

/// The weight of an input at this distance: a triangle, or Keys' cubic.
double weight_at(const Resize& resize, double distance) {
  if (resize.mode == Resize::Mode::linear) return std::max(1 - distance, 0.0);
  const double a = resize.cubic_coefficient;
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

/// The inputs on each side of a position that the filter may reach.
int reach_of(const Resize& resize, double sharpness) {
  const double reach = std::ceil((resize.mode == Resize::Mode::linear ? 1 : 2) / sharpness);
  constexpr int kLargest = std::numeric_limits<int>::max() / 2;
  if (reach > kLargest) unsupported("an antialiased resize by {} is too coarse", sharpness);
  return static_cast<int>(reach);
}

/// The last output's taps that have no weight become copies of its heaviest, and share its weight.
void replace_weightless_taps(Resampling& table) {
  const std::span indices = std::span(table.indices).last(table.taps);
  const std::span weights = std::span(table.weights).last(table.taps);
  const auto heaviest = std::ranges::max_element(weights) - weights.begin();
  weights[heaviest] /= static_cast<float>(1 + std::ranges::count(weights, 0.0F));
  for (int tap = 0; tap < table.taps; ++tap) {
    if (weights[tap] != 0) continue;
    indices[tap] = indices[heaviest];
    weights[tap] = weights[heaviest];
  }
}

}  // namespace

Resampling resampling(const Resize& resize, int axis, int64_t input_size) {
  const std::optional<Resize::Axis>& settings = resize.axes.at(axis);
  if (!settings) invalid("axis {} is not resized", axis);
  const int64_t outputs = settings->size.value();
  Resampling table;
  if (outputs == 0) return table;
  if (input_size > std::numeric_limits<int32_t>::max()) {
    unsupported("an axis of {} elements is too long to resize", input_size);
  }

  const Mapping mapping(resize.coordinates, *settings, input_size);
  const bool interpolates = resize.mode != Resize::Mode::nearest;
  // Antialiasing widens the filter by as much as the image shrinks.
  const double sharpness = resize.antialias ? std::min(mapping.scale(), 1.0) : 1.0;
  const int reach = interpolates ? reach_of(resize, sharpness) : 0;
  table.taps = std::max(2 * reach, 1);
  check_storable(Tensor(DType::f32, {2, outputs, table.taps}, nullptr).bytes());
  table.indices.reserve(outputs * table.taps);
  table.weights.reserve(outputs * table.taps);

  const auto last = static_cast<double>(input_size - 1);
  const auto add_tap = [&](double index, double weight) {
    table.indices.push_back(static_cast<int32_t>(std::clamp(index, 0.0, last)));
    table.weights.push_back(static_cast<float>(weight));
  };
  std::vector<double> weights(table.taps);
  for (int64_t output = 0; output < outputs; ++output) {
    double position = mapping.position(static_cast<double>(output));
    const bool inside = position >= 0 && position <= last;
    if (!inside && resize.coordinates == Resize::Coordinates::crop_and_resize) {
      table.outside.resize(outputs);
      table.outside[output] = true;
      position = 0;
    }
    if (!interpolates) {
      add_tap(nearest(resize.rounding, position), 1);
      continue;
    }

    const double first = std::floor(position) - reach + 1;
    for (int tap = 0; tap < table.taps; ++tap) {
      const double index = first + tap;
      const bool excluded = resize.exclude_outside && (index < 0 || index > last);
      weights[tap] = excluded ? 0 : weight_at(resize, std::abs(index - position) * sharpness);
    }
    const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
    const double factor = sum == 0 ? 0 : 1 / sum;
    for (int tap = 0; tap < table.taps; ++tap) add_tap(first + tap, weights[tap] * factor);
    replace_weightless_taps(table);
  }
  return table;
}

}  // namespace tenon
