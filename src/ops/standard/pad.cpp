#include "ops/registry.h"

namespace tenon::ops {
namespace {

Array pad(const Context& node) {
  using Mode = prim::Pad::Mode;
  const Array x = node.input(0);
  const Dims pads = node.dims("pads", 1);
  const std::optional<Integers> given_axes = node.fixed_integers("axes", 3);
  const Axes axes = given_axes ? resolve_axes(*given_axes, x.rank()) : axes_between(0, x.rank());
  if (pads.size() != 2 * axes.size())
    invalid("{} axes need {} pads, not {}", axes.size(), 2 * axes.size(), pads);

  const Mode mode = node.choice<Mode>("mode", {{"constant", Mode::constant},
                                               {"edge", Mode::edge},
                                               {"reflect", Mode::reflect},
                                               {"wrap", Mode::wrap}});
  prim::Pad padding{mode, Dims(x.rank()), Dims(x.rank())};
  prim::Slice crop{whole(x)};  // by the negative pads, first
  for (size_t i = 0; i < axes.size(); ++i) {
    const int axis = axes[i];
    const Dim& before = pads[i];
    const Dim& after = pads[axes.size() + i];
    padding.before[axis] = max(before, 0);
    padding.after[axis] = max(after, 0);
    const Dim start = padding.before[axis] - before;
    crop.ranges[axis] = {start, x.dim(axis) - start - (padding.after[axis] - after)};
  }
  const std::optional<Array> fill = node.optional_scalar("value", 2, x.dtype());
  return emit(std::move(padding),
              {emit(std::move(crop), {x}), fill ? *fill : scalar(node.builder(), x.dtype(), 0)});
}

TENON_OPERATOR(kOnnx, "Pad", 2, pad);

}  // namespace
}  // namespace tenon::ops
