// A `Resize` has a size and may have a scale for each axis, where ONNX takes one or the other.

#include <cmath>

#include "onnx/export/operators.h"

namespace tenon::exporter {
namespace {

using prim::Resize;

Attributes settings_of(const Resize& resize) {
  Attributes attributes{
      {"mode", pick(resize.mode, {"nearest", "linear", "cubic"})},
      {"coordinate_transformation_mode",
       pick(resize.coordinates,
            {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "tf_half_pixel_for_nn",
             "align_corners", "asymmetric", "tf_crop_and_resize"})},
      {"nearest_mode",
       pick(resize.rounding, {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})},
      {"cubic_coeff_a", resize.cubic_coefficient},
      {"extrapolation_value", resize.extrapolation}};
  if (resize.antialias) attributes["antialias"] = int64_t{1};
  if (resize.exclude_outside) attributes["exclude_outside"] = int64_t{1};
  return attributes;
}

Name reals(Emitter& out, const ops::Reals& values) {
  return out.constant(Tensor::from({std::ssize(values)}, values));
}

/// Empty unless the input is cropped.
Name region_of(const Resize& resize, const Integers& axes, Emitter& out) {
  if (resize.coordinates != Resize::Coordinates::crop_and_resize) return {};
  ops::Reals region(2 * axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    const Resize::Axis axis = resize.axes[axes[i]].value_or(Resize::Axis{});
    region[i] = axis.crop_start;
    region[axes.size() + i] = axis.crop_end;
  }
  return reals(out, region);
}

/// Whether the size follows from the scale. Where a symbolic size has a scale, it does.
bool scale_decides(const Resize::Axis& axis, const Dim& from) {
  if (!axis.scale) return false;
  if (!from.is_constant() || !axis.size.is_constant()) return true;
  return static_cast<int64_t>(static_cast<float>(from.value()) * *axis.scale) == axis.size.value();
}

/// Whether the scale follows from the size.
bool size_decides(const Resize::Axis& axis, const Dim& from) {
  if (!axis.scale) return true;
  return from.is_constant() && axis.size.is_constant() &&
         static_cast<float>(static_cast<double>(axis.size.value()) /
                            static_cast<double>(from.value())) == *axis.scale;
}

/// One axis sets the scale, and the others' sizes are rounded from it.
Name keep_aspect_ratio(const Resize& resize, Scope& scope) {
  const Dims& from = scope.type(0).shape;
  Integers axes;
  Dims limits;
  std::optional<float> scale;
  bool is_set = false;
  bool is_even = true;
  for (int index = 0; index < std::ssize(from); ++index) {
    const std::optional<Resize::Axis>& axis = resize.axes[index];
    if (!axis) continue;
    if (axes.empty()) scale = axis->scale;
    const bool decides = size_decides(*axis, from[index]);
    is_set |= decides;
    is_even &= scale && axis->scale == scale && from[index].is_constant() &&
               axis->size == std::llround(*scale * static_cast<double>(from[index].value()));
    axes.push_back(index);
    limits.push_back(axis->size + (decides ? 0 : 1));
  }
  if (!is_set || !is_even) unsupported("ONNX has no Resize with both these sizes and these scales");
  Attributes attributes = settings_of(resize);
  attributes.insert({{"axes", axes}, {"keep_aspect_ratio_policy", std::string("not_larger")}});
  Emitter& out = scope.out();
  return out.emit("Resize", {scope.input(0), region_of(resize, axes, out), "", out.sizes(limits)},
                  attributes);
}

}  // namespace

Name write(const Resize& resize, Scope& scope) {
  const Dims& from = scope.type(0).shape;
  Integers axes;
  ops::Reals scales;
  bool by_scales = true;
  bool by_sizes = true;
  for (int index = 0; index < std::ssize(from); ++index) {
    const std::optional<Resize::Axis>& axis = resize.axes[index];
    if (axis && axis->computed)
      unsupported("Tenon does not export scales or regions that a run computes");
    axes.push_back(index);
    scales.push_back(axis ? axis->scale.value_or(1) : 1);
    by_scales &= !axis || scale_decides(*axis, from[index]);
    by_sizes &= !axis || size_decides(*axis, from[index]);
  }
  if (!by_scales && !by_sizes) return keep_aspect_ratio(resize, scope);
  // Readers disagree on whether 10 * 0.7 is 7.
  if (by_sizes && is_constant(scope.result_type().shape)) by_scales = false;

  Emitter& out = scope.out();
  Names inputs{scope.input(0), region_of(resize, axes, out), by_scales ? reals(out, scales) : ""};
  if (!by_scales) inputs.push_back(out.sizes(scope.result_type().shape));
  return out.emit("Resize", inputs, settings_of(resize));
}

}  // namespace tenon::exporter
