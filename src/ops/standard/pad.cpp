#include "ops/registry.h"
#include "ops/standard/computed_axes.h"

namespace tenon::ops {
namespace {

Dims pads_of_all_axes(const Context& node, Array axes) {
  const Array given = reshape(node.input(1), {2, axes.size()});
  const Array none = filled(node.builder(), DType::i64, 0, {node.input(0).rank()});
  return concat({placed(none, axes, pick(given, 0, 0)), placed(none, axes, pick(given, 0, 1))}, 0)
      .elements();
}

Array lower_pad(const Context& node) {
  using Mode = prim::Pad::Mode;
  const Array x = node.input(0);
  const std::optional<Array> computed = node.computed_integers(3);
  const Dims pads = computed ? pads_of_all_axes(node, *computed) : node.dims("pads", 1);
  const std::optional<Integers> given_axes =
      computed ? std::nullopt : node.fixed_integers("axes", 3);
  const Axes axes = given_axes ? resolve_axes(*given_axes, x.rank()) : axes_between(0, x.rank());
  if (pads.size() != 2 * axes.size()) {
    invalid("{} axes need {} pads, not {}", axes.size(), 2 * axes.size(), pads);
  }

  const Mode mode = node.choice<Mode>("mode", {{"constant", Mode::constant},
                                               {"edge", Mode::edge},
                                               {"reflect", Mode::reflect},
                                               {"wrap", Mode::wrap}});
  prim::Pad padding{mode, Dims(x.rank()), Dims(x.rank())};
  prim::Slice crop{whole(x)};
  // Negative pads crop. Modes that copy elements copy those that are left, while a constant fill
  // may itself be cropped.
  const bool crop_first = mode != Mode::constant;
  for (size_t i = 0; i < axes.size(); ++i) {
    const int axis = axes[i];
    const Dim& before = pads[i];
    const Dim& after = pads[axes.size() + i];
    padding.before[axis] = max(before, 0);
    padding.after[axis] = max(after, 0);
    const Dim start = padding.before[axis] - before;
    const Dim size = x.dim(axis) + before + after;
    crop.ranges[axis] = {start,
                         crop_first ? size - padding.before[axis] - padding.after[axis] : size};
  }
  const Array fill =
      node.optional_scalar("value", 2, x.dtype()).value_or(scalar(node.builder(), x.dtype(), 0));
  return crop_first ? emit(padding, {emit(crop, {x}), fill})
                    : emit(crop, {emit(padding, {x, fill})});
}

TENON_OPERATOR(kOnnx, "Pad", 2, lower_pad);

}  // namespace
}  // namespace tenon::ops
