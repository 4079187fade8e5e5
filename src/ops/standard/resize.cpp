#include <algorithm>
#include <cmath>

#include "ops/registry.h"

namespace tenon::ops {
namespace {

using prim::Resize;

/// The constants in input `index`. Exporters write an empty tensor for an absent one.
std::vector<double> fixed_reals(const Context& node, std::string_view name, int index) {
  const std::optional<Array> input = node.optional_input(index);
  if (!input || input->size() == 0) return {};
  std::optional<std::vector<double>> values = constant_reals(*input);
  if (!values) unsupported("'{}' must be a constant, but is computed in a run", name);
  return *std::move(values);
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

void check_count(std::string_view name, size_t count, size_t needed) {
  if (count != needed) invalid("'{}' has {} values, but needs {}", name, count, needed);
}

/// One per axis of `from`.
using Targets = std::vector<Resize::Axis>;

Targets by_scales(const Context& node, const Dims& from, const std::vector<double>& scales) {
  check_count("scales", scales.size(), from.size());
  Targets targets;
  for (size_t i = 0; i < from.size(); ++i) {
    const auto scale = static_cast<float>(scales[i]);
    targets.push_back({scaled_size(node.builder(), from[i], scale), scale});
  }
  return targets;
}

Targets by_sizes(const Context& node, const Dims& from, const Dims& sizes) {
  check_count("sizes", sizes.size(), from.size());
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

  if (!is_constant(from) || !is_constant(sizes)) {
    unsupported("Tenon keeps the aspect ratio only between constant sizes, not from {} to {}", from,
                sizes);
  }
  if (product(from) == 0) invalid("the empty shape {} has no aspect ratio", from);
  std::vector<double> ratios(from.size());
  for (size_t i = 0; i < from.size(); ++i) {
    ratios[i] = static_cast<double>(sizes[i].value()) / static_cast<double>(from[i].value());
  }
  const double scale =
      policy == Policy::not_larger ? std::ranges::min(ratios) : std::ranges::max(ratios);
  for (const Dim& size : from) {
    targets.push_back(
        {std::llround(scale * static_cast<double>(size.value())), static_cast<float>(scale)});
  }
  return targets;
}

/// `resize` has everything but its axes. Those that would not change stay absent.
Array apply(Resize resize, Array x, const Axes& axes, const Targets& targets) {
  resize.axes.resize(x.rank());
  for (size_t i = 0; i < axes.size(); ++i) {
    const Resize::Axis& target = targets[i];
    const bool unchanged = target.size == x.dim(axes[i]) && target.scale.value_or(1) == 1 &&
                           target.crop_start == 0 && target.crop_end == 1;
    if (!unchanged) resize.axes[axes[i]] = target;
  }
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

  const std::vector<double> scales = fixed_reals(node, "scales", 2);
  const Dims sizes = node.optional_dims("sizes", 3).value_or(Dims());
  if (scales.empty() == sizes.empty()) invalid("it needs either 'scales' or 'sizes'");
  Targets targets = sizes.empty() ? by_scales(node, from, scales) : by_sizes(node, from, sizes);

  Resize settings = settings_of(node);
  if (settings.coordinates == Resize::Coordinates::crop_and_resize) {
    const std::vector<double> region = fixed_reals(node, "roi", 1);
    check_count("roi", region.size(), 2 * axes.size());
    for (size_t i = 0; i < axes.size(); ++i) {
      targets[i].crop_start = static_cast<float>(region[i]);
      targets[i].crop_end = static_cast<float>(region[axes.size() + i]);
    }
  }
  return apply(std::move(settings), x, axes, targets);
}

/// Upsample, and Resize in opset 10. The standard leaves their coordinates open; these are the ones
/// that runtimes agree on, in which a nearest neighbour is rounded up along a shrinking axis.
Array upsample(const Context& node) {
  Array x = node.input(0);
  const Reals attribute = node.has("scales") ? node.reals("scales") : Reals();
  const std::vector<double> scales = node.has("scales")
                                         ? std::vector<double>(attribute.begin(), attribute.end())
                                         : fixed_reals(node, "scales", 1);
  const Targets targets = by_scales(node, x.shape(), scales);
  for (const bool shrinking : {true, false}) {
    Axes axes;
    Targets chosen;
    for (int axis = 0; axis < x.rank(); ++axis) {
      if ((scales[axis] < 1) != shrinking) continue;
      axes.push_back(axis);
      chosen.push_back(targets[axis]);
    }
    const Resize settings{.mode = mode_of(node),
                          .coordinates = Resize::Coordinates::asymmetric,
                          .rounding = shrinking ? Resize::Rounding::ceil : Resize::Rounding::floor};
    if (!axes.empty()) x = apply(settings, x, axes, chosen);
  }
  return x;
}

TENON_OPERATOR(kOnnx, "Upsample", 7, upsample);
TENON_OPERATOR(kOnnx, "Resize", 10, upsample);
TENON_OPERATOR(kOnnx, "Resize", 11, resize);

}  // namespace
}  // namespace tenon::ops
