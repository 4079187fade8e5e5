// Pooling over regions of interest. A loop takes them one by one, so that their samples stay in
// cache.

#include <limits>
#include <numeric>

#include "ops/control.h"
#include "ops/registry.h"
#include "ops/standard/sampling.h"

namespace tenon::ops {
namespace {

void check_regions(Array x, Array regions, int64_t numbers) {
  if (x.rank() != 4 || regions.rank() != 2 || differ(regions.dim(1), numbers)) {
    invalid("the input {} must have 4 dimensions, and the regions {} be [count, {}]", x.shape(),
            regions.shape(), numbers);
  }
}

/// Stacks the [height, width, channels] that `pool` makes of each region, with the channels first.
Array for_each_region(const Context& node,
                      const std::function<Array(Region&, Array number)>& pool) {
  const auto step = [&](Region& region, Array number, const Objects& /*carried*/) -> Turns {
    return {.scanned = {pool(region, number)}};
  };
  const Turns all = repeat(scalar(node.builder(), node.input(1).dim(0)), {}, {}, step);
  return cast(move_axis(all.scanned[0], 3, 1), node.input(0).dtype());
}

/// For one axis, with the samples of each bin along axis `1 - index` and the bins along `3 - index`
/// of four. A sample that is more than a pixel outside the image has no weight.
Taps sample_taps(const Context& node, Array box, int index, const Dim& size) {
  Builder& builder = box.builder();
  const int64_t bins = node.integer(index == 0 ? "output_width" : "output_height", 1);
  const bool centred =
      node.opset() >= 16 && node.choice<bool>("coordinate_transformation_mode",
                                              {{"half_pixel", true}, {"output_half_pixel", false}});
  const auto corner = [&](int place) {
    return map([&](auto x) { return x * node.real("spatial_scale", 1) - (centred ? 0.5 : 0); },
               pick(box, 0, place));
  };
  const Array start = corner(index);
  const Array bin =
      map([&](auto from, auto to) { return (centred ? to - from : max(to - from, 1)) / bins; },
          start, corner(index + 2));
  Dim samples = node.integer("sampling_ratio", 0);
  if (samples.value() <= 0) {
    samples = max(map([](auto x) { return cast(ceil(x), DType::i64); }, bin).elements().front(), 0);
  }

  const auto real = [&](Array x) { return cast(x, box.dtype()); };
  const auto locate = [](auto from, auto width, auto number, auto sample, auto count) {
    return from + number * width + (sample + 0.5) * width / count;
  };
  const Array position =
      map(locate, start, bin, along_axis(real(iota(builder, bins)), 3 - index, 4),
          along_axis(real(iota(builder, samples)), 1 - index, 4), real(scalar(builder, samples)));
  const Array length = real(scalar(builder, size));
  Taps taps =
      linear_taps(map([](auto x, auto end) { return clamp(x, 0, end - 1); }, position, length));
  const auto if_near = [](auto weight, auto x, auto end) {
    return where((x < -1) | (x > end), 0, weight);
  };
  for (Tap& tap : taps) tap.weight = map(if_near, tap.weight, position, length);
  return taps;
}

Array roi_align(const Context& node) {
  const Array x = node.input(0);
  check_regions(x, node.input(1), 4);
  const Array pixels = pixels_of(x);
  const Array boxes = cast(node.input(1), pixels.dtype());
  // The gather refuses an image that is not there.
  const Array images = take(iota(node.builder(), x.dim(0)), cast(node.input(2), DType::i64));
  const bool takes_most = node.choice<bool>("mode", {{"avg", false}, {"max", true}});
  return for_each_region(node, [&](Region& region, Array number) {
    const Array box = take(region.capture(boxes), number);
    const std::vector taps{sample_taps(node, box, 1, x.dim(2)),
                           sample_taps(node, box, 0, x.dim(3))};
    const Array image = take(region.capture(images), number);
    if (!takes_most) {
      const Array samples = interpolate(region.capture(pixels), image, extent_of(x), taps);
      const Array count = scalar(region.builder(), max(samples.dim(0) * samples.dim(1), 1));
      const Array totals = reduce(prim::Reduce::Kind::sum, samples, {0, 1});
      return squeeze(totals / cast(count, totals.dtype()), {0, 1});
    }
    // As the standard has it, the maximum is over the weighted neighbours, not the samples.
    const Array terms =
        concat(weighted_pixels(region.capture(pixels), image, extent_of(x), taps), 0);
    const auto or_zero = [](auto most, auto count) { return where(count == 0, 0, most); };
    return squeeze(map(or_zero, reduce(prim::Reduce::Kind::max, terms, {0, 1}),
                       scalar(region.builder(), terms.dim(0) * terms.dim(1))),
                   {0, 1});
  });
}

constexpr double kLowest = -std::numeric_limits<double>::infinity();

/// Replaces the first axis of `x` by the maxima of its bins. An empty bin gives `kLowest`.
Array maxima_of_bins(const Context& node, Array x, Array first, Array last, int64_t bins) {
  Builder& builder = x.builder();
  const auto inside = [&](auto from, auto to, auto bin, auto place) {
    const auto pixel = [&](auto at) { return floor(at * node.real("spatial_scale", 1) + 0.5); };
    const Traced width = max(pixel(to) - pixel(from) + 1, 1) / bins;
    const Traced offset = cast(place, from.dtype()) - pixel(from);
    const Traced number = cast(bin, from.dtype());
    return (offset >= floor(number * width)) & (offset < ceil((number + 1) * width));
  };
  const Array mask = map(inside, first, last, along_axis(iota(builder, bins), 0, 4),
                         along_axis(iota(builder, x.dim(0)), 1, 4));
  const Array masked =
      map([](auto within, auto value) { return where(within, value, kLowest); }, mask, x);
  return squeeze(reduce(prim::Reduce::Kind::max, masked, {1}), {1});
}

Array max_roi_pool(const Context& node) {
  check_regions(node.input(0), node.input(1), 5);
  const Array x = move_axis(node.input(0), 1, 3);
  const Array boxes = cast(node.input(1), working_type(x.dtype()));
  const Integers bins = node.integers("pooled_shape");
  if (bins.size() != 2) invalid("'pooled_shape' is {}, but must have 2 values", bins);
  return for_each_region(node, [&](Region& region, Array number) {
    const Array box = take(region.capture(boxes), number);
    Array y = take(region.capture(x), cast(pick(box, 0, 0), DType::i64));
    for (const int axis : {0, 1}) {
      y = move_axis(
          maxima_of_bins(node, y, pick(box, 0, 2 - axis), pick(box, 0, 4 - axis), bins[axis]), 0,
          1);
    }
    return map([](auto most) { return where(most == kLowest, 0, most); }, y);
  });
}

TENON_OPERATOR(kOnnx, "RoiAlign", 10, roi_align);
TENON_OPERATOR(kOnnx, "MaxRoiPool", 1, max_roi_pool);

}  // namespace
}  // namespace tenon::ops
