#include <algorithm>
#include <cmath>

#include "ops/registry.h"

namespace tenon::ops {
namespace {

using prim::Resize;

/// Exporters write an empty tensor for an absent input.
std::optional<Array> reals_of(const Context& node, int index) {
  const std::optional<Array> input = node.optional_input(index);
  if (!input || input->size() == 0) return std::nullopt;
  return cast(reshape(*input, {input->size()}), DType::f32);
}

/// In the form of `Resize::Axis::computed`.
Dims in_units(Array reals) {
  return map([](auto x) { return cast(round(cast(x, DType::f64) * Resize::kUnit), DType::i64); },
             reals)
      .elements();
}

Resize::Axis computed_axis(const Dim& size, const Dim& scale) {
  return {.size = size, .computed = Dims{scale, 0, static_cast<int64_t>(Resize::kUnit)}};
}

/// floor(size * scale), with the product rounded to float as ONNX Runtime does: 10 * 0.7 is 7,
/// as the model's author meant, though the float nearest to 0.7 lies below it.
Dim scaled_size(Builder& builder, const Dim& size, float scale) {
  constexpr float kMostScale = 1e6;
  if (!(scale >= 1 / kMostScale && scale <= kMostScale)) {
    invalid("the scale {} is out of range", scale);
  }
  // A product with a small binary fraction is exact, and as a formula shows which sizes are equal.
  constexpr float kDenominator = 64;
  const float numerator = scale * kDenominator;
  if (numerator == std::floor(numerator)) {
    return floor_divide(size * static_cast<int64_t>(numerator), static_cast<int64_t>(kDenominator));
  }
  const Array real = cast(scalar(builder, size), DType::f32);
  return cast(map([scale](auto x) { return x * scale; }, real), DType::i64).elements()[0];
}

void check_count(std::string_view name, const Dim& count, size_t needed) {
  if (count != static_cast<int64_t>(needed))
    invalid("'{}' has {} values, but needs {}", name, count, needed);
}

/// One per axis of `from`.
using Targets = std::vector<Resize::Axis>;

Targets by_scales(const Dims& from, Array scales) {
  check_count("scales", scales.size(), from.size());
  Targets targets;
  if (const std::optional<std::vector<double>> known = constant_reals(scales)) {
    for (size_t i = 0; i < from.size(); ++i) {
      const auto scale = static_cast<float>((*known)[i]);
      targets.push_back({scaled_size(scales.builder(), from[i], scale), scale});
    }
    return targets;
  }
  const auto scaled = [](auto size, auto scale) {
    return cast(cast(size, DType::f32) * scale, DType::i64);
  };
  const Dims to = map(scaled, sizes(scales.builder(), from), scales).elements();
  const Dims units = in_units(scales);
  for (size_t i = 0; i < from.size(); ++i) targets.push_back(computed_axis(to[i], units[i]));
  return targets;
}

/// All axes take the least or the greatest of the scales that the limits ask for.
Targets by_one_scale(Builder& builder, const Dims& from, const Dims& limits,
                     prim::Reduce::Kind which) {
  const Array lengths = cast(sizes(builder, from), DType::f64);
  const Array ratios = map([](auto limit, auto length) { return cast(limit, DType::f64) / length; },
                           sizes(builder, limits), lengths);
  const Array scale = reduce(which, ratios, {0});
  const auto rounded = [](auto length, auto factor) {
    return cast(length * factor + 0.5, DType::i64);
  };
  const std::optional<std::vector<double>> known = constant_reals(scale);
  Targets targets;
  for (const Dim& size : map(rounded, lengths, scale).elements()) {
    targets.push_back(known ? Resize::Axis{size, static_cast<float>(known->front())}
                            : computed_axis(size, in_units(scale).front()));
  }
  return targets;
}

void crop(Targets& targets, Array region) {
  const size_t count = targets.size();
  check_count("roi", region.size(), 2 * count);
  const std::optional<std::vector<double>> known = constant_reals(region);
  const Dims units = in_units(region);
  for (size_t i = 0; i < count; ++i) {
    Resize::Axis& target = targets[i];
    if (known && !target.computed) {
      target.crop_start = static_cast<float>((*known)[i]);
      target.crop_end = static_cast<float>((*known)[count + i]);
      continue;
    }
    const Dim scale = target.computed ? target.computed->front()
                                      : Dim(std::llround(target.scale.value_or(0) * Resize::kUnit));
    target = {.size = target.size, .computed = Dims{scale, units[i], units[count + i]}};
  }
}

Targets by_sizes(const Context& node, const Dims& from, const Dims& sizes) {
  check_count("sizes", std::ssize(sizes), from.size());
  enum class Policy : uint8_t { stretch, not_larger, not_smaller };
  const auto policy =
      node.choice<Policy>("keep_aspect_ratio_policy", {{"stretch", Policy::stretch},
                                                       {"not_larger", Policy::not_larger},
                                                       {"not_smaller", Policy::not_smaller}});
  Targets targets;
  if (policy == Policy::stretch) {
    for (const Dim& size : sizes) targets.push_back({size});
    return targets;
  }

  if (product(from) == 0) invalid("the empty shape {} has no aspect ratio", from);
  using Kind = prim::Reduce::Kind;
  return by_one_scale(node.builder(), from, sizes,
                      policy == Policy::not_larger ? Kind::min : Kind::max);
}

/// `resize` has everything but its axes.
Array apply(Resize resize, Array x, const Axes& axes, const Targets& targets) {
  resize.axes.resize(x.rank());
  for (size_t i = 0; i < axes.size(); ++i) resize.axes[axes[i]] = targets[i];
  return emit(std::move(resize), {x});
}

Resize::Mode mode_of(const Context& node) {
  using Mode = Resize::Mode;
  return node.choice<Mode>("mode", {{"nearest", Mode::nearest},
                                    {"linear", Mode::linear},
                                    {"bilinear", Mode::linear},
                                    {"cubic", Mode::cubic}});
}

Resize settings_of(const Context& node) {
  using Coordinates = Resize::Coordinates;
  using Rounding = Resize::Rounding;
  return {
      .mode = mode_of(node),
      .coordinates = node.choice<Coordinates>(
          "coordinate_transformation_mode",
          {{"half_pixel", Coordinates::half_pixel},
           {"half_pixel_symmetric", Coordinates::half_pixel_symmetric},
           {"pytorch_half_pixel", Coordinates::pytorch_half_pixel},
           {"tf_half_pixel_for_nn", Coordinates::tf_half_pixel_for_nearest},
           {"align_corners", Coordinates::align_corners},
           {"asymmetric", Coordinates::asymmetric},
           {"tf_crop_and_resize", Coordinates::crop_and_resize}}),
      .rounding =
          node.choice<Rounding>("nearest_mode", {{"round_prefer_floor", Rounding::prefer_floor},
                                                 {"round_prefer_ceil", Rounding::prefer_ceil},
                                                 {"floor", Rounding::floor},
                                                 {"ceil", Rounding::ceil}}),
      .cubic_coefficient = node.real("cubic_coeff_a", -0.75F),
      .extrapolation = node.real("extrapolation_value", 0),
      .antialias = node.flag("antialias"),
      .exclude_outside = node.flag("exclude_outside"),
  };
}

Array resize(const Context& node) {
  const Array x = node.input(0);
  const Axes axes =
      node.has("axes") ? resolve_axes(node.integers("axes"), x.rank()) : axes_between(0, x.rank());
  Dims from;
  for (const int axis : axes) from.push_back(x.dim(axis));

  const std::optional<Array> scales = reals_of(node, 2);
  const Dims sizes = node.optional_dims("sizes", 3).value_or(Dims());
  if (scales.has_value() != sizes.empty()) invalid("it needs either 'scales' or 'sizes'");
  Targets targets = scales ? by_scales(from, *scales) : by_sizes(node, from, sizes);

  Resize settings = settings_of(node);
  if (settings.coordinates == Resize::Coordinates::crop_and_resize) {
    const std::optional<Array> region = reals_of(node, 1);
    if (!region) invalid("'roi' has 0 values, but needs {}", 2 * axes.size());
    crop(targets, *region);
  }
  return apply(std::move(settings), x, axes, targets);
}

/// Upsample, and Resize in opset 10. The standard leaves their coordinates open; these are the ones
/// that runtimes agree on, in which a nearest neighbour is rounded up along a shrinking axis.
Array upsample(const Context& node) {
  Array x = node.input(0);
  const Reals attribute = node.has("scales") ? node.reals("scales") : Reals();
  const Array scales =
      node.has("scales")
          ? constant(node.builder(), Tensor::from({std::ssize(attribute)}, attribute))
          : node.input(1);
  for (const bool shrinking : {true, false}) {
    const Array part =
        map([=](auto scale) { return shrinking ? min(scale, 1) : max(scale, 1); }, scales);
    if (constant_reals(part) == std::vector(x.rank(), 1.0)) continue;
    const Resize settings{.mode = mode_of(node),
                          .coordinates = Resize::Coordinates::asymmetric,
                          .rounding = shrinking ? Resize::Rounding::ceil : Resize::Rounding::floor};
    x = apply(settings, x, axes_between(0, x.rank()), by_scales(x.shape(), part));
  }
  return x;
}

TENON_OPERATOR(kOnnx, "Upsample", 7, upsample);
TENON_OPERATOR(kOnnx, "Resize", 10, upsample);
TENON_OPERATOR(kOnnx, "Resize", 11, resize);

}  // namespace
}  // namespace tenon::ops
