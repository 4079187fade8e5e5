#include "ops/registry.h"
#include "ops/standard/sampling.h"
#include "ops/standard/windows.h"

namespace tenon::ops {
namespace {

/// [batch, pixels, offset groups, taps, `numbers`], from [batch, those three, pixels...].
Array by_tap(Array x, const Dims& counts, int64_t groups, const Dim& taps, int64_t numbers) {
  const Array grouped =
      reshape(cast(x, working_type(x.dtype())), {x.dim(0), groups, taps, numbers, product(counts)});
  return move_axis(grouped, 4, 1);
}

/// [pixels, 1, taps]: where each tap of each window lies along one axis, without its offset.
Array resting_positions(Builder& builder, const Windows& windows, const Dims& counts, int axis) {
  const int rank = static_cast<int>(windows.size());
  Dims own(2 * windows.size(), 1);
  own[axis] = counts[axis];
  own[rank + axis] = windows[axis].size;
  Dims all = counts;
  for (const prim::Window& window : windows) all.emplace_back(window.size);
  const Array positions = reshape(tap_positions(builder, windows[axis], counts[axis]), own);
  return unsqueeze(flatten(broadcast(positions, all), rank), {1});
}

/// The samples become the channels of an image, which a pointwise convolution then reads.
Array deform_conv(const Context& node) {
  Builder& builder = node.builder();
  const Array x = node.input(0);
  const Array weights = node.input(1);
  require_rank(weights, 3, "the weights");
  require_rank(node.input(2), 3, "the offsets");
  const Windows windows = explicit_windows(
      node, x,
      node.has("kernel_shape") ? node.integers("kernel_shape") : to_shape(extent_of(weights)));
  const int64_t groups = node.integer("offset_group", 1);
  if (groups < 1) invalid("'offset_group' must be positive, but is {}", groups);
  const int rank = static_cast<int>(windows.size());
  const Dim batch = x.dim(0);
  const Dims extent = extent_of(x);
  const Dim tap_count = product(extent_of(weights));
  Dims counts;
  for (int axis = 0; axis < rank; ++axis)
    counts.push_back(window_count(windows[axis], extent[axis]));

  const Array offsets = by_tap(node.input(2), counts, groups, tap_count, rank);
  std::vector<Taps> taps;
  for (int axis = 0; axis < rank; ++axis) {
    const Array resting = cast(resting_positions(builder, windows, counts, axis), offsets.dtype());
    const Array position = pick(offsets, 4, axis) + resting;
    taps.push_back(zero_outside(linear_taps(position), extent[axis]));
  }
  const Array pixels =
      pixels_of(reshape(x, {batch * groups, floor_divide(x.dim(1), groups), product(extent)}));
  Array samples = interpolate(pixels, reshape(iota(builder, batch * groups), {batch, 1, groups, 1}),
                              extent, taps);
  if (node.has_input(4)) {
    require_rank(node.input(4), 3, "the mask");
    samples = samples * by_tap(node.input(4), counts, groups, tap_count, 1);
  }

  // With groups of weights, the channels take the weights' order. Otherwise the weights,
  // which are mostly constant, take the samples'.
  const int64_t weight_groups = node.integer("group", 1);
  Array kernel = cast(weights, samples.dtype());
  if (weight_groups == 1) {
    kernel = move_axis(reshape(kernel, {kernel.dim(0), groups, samples.dim(4), tap_count}), 3, 2);
  } else {
    samples = move_axis(samples, 4, 3);
  }
  Arrays operands{reshape(samples, {batch, 1, product(counts), x.dim(1) * tap_count}),
                  unsqueeze(flatten(kernel, 1), {2, 3})};
  if (node.has_input(3)) operands.push_back(cast(node.input(3), samples.dtype()));
  const Array y = emit(prim::Conv{Windows(2), weight_groups}, operands);
  counts.insert(counts.begin(), {batch, weights.dim(0)});
  return cast(reshape(move_axis(y, 3, 1), counts), x.dtype());
}

TENON_OPERATOR(kOnnx, "DeformConv", 19, deform_conv);

}  // namespace
}  // namespace tenon::ops
