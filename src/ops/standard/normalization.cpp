#include <algorithm>

#include "ops/registry.h"

namespace tenon::ops {
namespace {

float epsilon_of(const Context& node) {
  return node.real("epsilon", 1e-5F);
}

Array scale_and_shift(Array x, Array scale, Array shift) {
  return map([](auto value, auto a, auto b) { return value * a + b; }, x, cast(scale, x.dtype()),
             cast(shift, x.dtype()));
}

/// Input `index`, which has one element per channel of `x`, ready to broadcast.
Array per_channel(const Context& node, int index, Array x) {
  const Array values = node.input(index);
  if (values.rank() == 0 || differ(values.dim(0), x.dim(1))) {
    invalid("input {} has the shape {}, but there are {} channels", index, values.shape(),
            x.dim(1));
  }
  return along_axis(values, 1, x.rank());
}

Array batch_normalization(const Context& node) {
  if (node.flag("training_mode") || node.output_count() > 1) {
    unsupported("Tenon does not run training mode. Export the model in evaluation mode.");
  }
  const Array x = node.input(0);
  require_rank(x, 2, "the input");
  const auto parameter = [&](int index) {
    return cast(per_channel(node, index, x), working_type(x.dtype()));
  };
  const Array scale =
      map([&](auto gain, auto variance) { return gain / sqrt(variance + epsilon_of(node)); },
          parameter(1), parameter(4));
  const Array shift = map([](auto bias, auto mean, auto factor) { return bias - mean * factor; },
                          parameter(2), parameter(3), scale);
  return scale_and_shift(x, scale, shift);
}

Array normalize_from(const Context& node, Array x, int first_axis) {
  return emit(prim::Normalize{axes_between(first_axis, x.rank()), epsilon_of(node)}, {x});
}

Array instance_normalization(const Context& node) {
  const Array x = node.input(0);
  require_rank(x, 3, "the input");
  return scale_and_shift(normalize_from(node, x, 2), per_channel(node, 1, x),
                         per_channel(node, 2, x));
}

Array group_normalization(const Context& node) {
  const Array x = node.input(0);
  require_rank(x, 2, "the input");
  const int64_t groups = node.integer("num_groups");
  if (groups < 1 || differ(floor_divide(x.dim(1), groups) * groups, x.dim(1))) {
    invalid("{} channels cannot form {} groups", x.dim(1), groups);
  }
  Dims grouped = x.shape();
  grouped[1] = floor_divide(x.dim(1), groups);
  grouped.insert(grouped.begin() + 1, groups);
  const auto finish = [&](Array y) {
    return scale_and_shift(y, per_channel(node, 1, y), per_channel(node, 2, y));
  };
  const Array normal = normalize_from(node, reshape(x, std::move(grouped)), 2);
  // Before opset 21, the scale and the bias have one element per group.
  return node.opset() < 21 ? reshape(finish(normal), x.shape())
                           : finish(reshape(normal, x.shape()));
}

/// The optional outputs: the mean, and the inverse of the standard deviation.
Arrays layer_statistics(const Context& node, Array x, int first_axis) {
  x = cast(x, node.dtype("stash_type", DType::f32));
  const prim::Reduce average{prim::Reduce::Kind::mean, axes_between(first_axis, x.rank())};
  const Array mean = emit(average, {x});
  const Array variance =
      emit(average, {map([](auto a, auto b) { return (a - b) * (a - b); }, x, mean)});
  return {mean, map([&](auto value) { return 1 / sqrt(value + epsilon_of(node)); }, variance)};
}

Arrays layer_normalization(const Context& node) {
  const Array x = node.input(0);
  const int axis = node.axis(x.rank(), -1);
  const Array normal = normalize_from(node, x, axis);
  const std::optional<Array> bias = node.optional_input(2);
  Arrays outputs = node.output_count() > 1 ? layer_statistics(node, x, axis) : Arrays();
  outputs.insert(outputs.begin(),
                 bias ? scale_and_shift(normal, node.input(1), *bias) : normal * node.input(1));
  return outputs;
}

/// The mean over neighbouring channels is a pool over an image whose rows are the channels.
Array local_response_normalization(const Context& node) {
  const DType dtype = node.input(0).dtype();
  const Array x = cast(node.input(0), working_type(dtype));
  require_rank(x, 2, "the input");
  const int64_t size = node.integer("size");
  if (size < 1) invalid("'size' must be positive, but is {}", size);
  const Dims shape = x.shape();
  const Array squares =
      reshape(map([](auto value) { return value * value; }, x),
              {shape[0], shape[1], 1, product(Dims(shape.begin() + 2, shape.end()))});
  const prim::Pool pool{
      .kind = prim::Pool::Kind::average,
      .windows = {{.size = size, .pad_before = (size - 1) / 2, .pad_after = size / 2}, {}},
      .overhang = {0, 0},
      .count_padding = true};
  const auto damp = [&](auto value, auto mean) {
    return value /
           pow(mean * node.real("alpha", 1e-4F) + node.real("bias", 1), node.real("beta", 0.75F));
  };
  return cast(map(damp, x, reshape(emit(pool, {squares}), shape)), dtype);
}

Array mean_variance_normalization(const Context& node) {
  const DType dtype = node.input(0).dtype();
  const Array x = cast(node.input(0), working_type(dtype));
  Axes axes = resolve_axes(node.integers("axes", Integers{0, 2, 3}), x.rank());
  if (axes.empty()) axes = axes_between(0, x.rank());
  std::ranges::sort(axes);
  const auto mean_of = [&](Array values) { return reduce(prim::Reduce::Kind::mean, values, axes); };
  const Array centred = x - mean_of(x);
  const auto scaled = [&](auto value, auto variance) {
    return cast(value / (sqrt(variance) + node.real("epsilon", 1e-9F)), dtype);
  };
  return map(scaled, centred, mean_of(map([](auto a) { return a * a; }, centred)));
}

Array rms_normalization(const Context& node) {
  const Array x = cast(node.input(0), working_type(node.input(0).dtype()));
  const Array gain = node.input(1);
  const Array mean = reduce(prim::Reduce::Kind::mean, map([](auto a) { return a * a; }, x),
                            axes_between(node.axis(x.rank(), -1), x.rank()));
  const Array factor = map([&](auto value) { return 1 / sqrt(value + epsilon_of(node)); }, mean);
  return map([](auto value, auto a, auto b) { return cast(value * a, b.dtype()) * b; }, x, factor,
             gain);
}

TENON_OPERATOR(kOnnx, "MeanVarianceNormalization", 9, mean_variance_normalization);
TENON_OPERATOR(kOnnx, "RMSNormalization", 23, rms_normalization);
// ONNX Runtime's name for it, in the standard domain.
TENON_OPERATOR(kOnnx, "SimplifiedLayerNormalization", 1, rms_normalization);
TENON_OPERATOR(kOnnx, "BatchNormalization", 7, batch_normalization);
TENON_OPERATOR(kOnnx, "InstanceNormalization", 6, instance_normalization);
TENON_OPERATOR(kOnnx, "GroupNormalization", 18, group_normalization);
// Exporters wrote this one into the standard domain for years before it was standard.
TENON_OPERATOR(kOnnx, "LayerNormalization", 1, layer_normalization);
TENON_OPERATOR(kOnnx, "LRN", 1, local_response_normalization);

}  // namespace
}  // namespace tenon::ops
