#include "ops/registry.h"
#include "ops/standard/dots.h"
#include "ops/standard/windows.h"

namespace tenon::ops {
namespace {

Integers kernel_of(const Context& node, Array weights) {
  require_rank(weights, 3, "the weights");
  const Dims shape = weights.shape();
  const Dims spatial(shape.begin() + 2, shape.end());
  if (!is_constant(spatial) && node.has("kernel_shape")) return node.integers("kernel_shape");
  Integers kernel = to_shape(spatial);
  if (node.integers("kernel_shape", kernel) != kernel) {
    invalid("'kernel_shape' is {}, but the weights have the shape {}",
            node.integers("kernel_shape"), shape);
  }
  return kernel;
}

int64_t groups_of(const Context& node) {
  const int64_t groups = node.integer("group", 1);
  if (groups < 1) invalid("'group' must be positive, but is {}", groups);
  return groups;
}

Array apply(prim::Conv conv, const Operand& image, const Operand& weights,
            std::optional<Array> bias) {
  conv.windows = with_height(std::move(conv.windows));
  const Array pixels = to_channels_last(image.values);
  Arrays inputs{image.annotate(pixels, pixels.rank() - 1),
                weights.annotate(with_height(weights.values), 0)};
  if (bias) inputs.push_back(*bias);
  return to_channels_first(emit(std::move(conv), inputs), image.values.rank());
}

Windows transposed_windows(const Context& node, Array image, const Integers& kernel) {
  Windows windows = explicit_windows(node, image, kernel);
  const Integers extra = per_axis(node, "output_padding", windows.size(), 0);
  const AutoPad mode = auto_pad_of(node);
  Integers wanted = node.integers("output_shape", Integers());
  if (std::ssize(wanted) == image.rank()) wanted.erase(wanted.begin(), wanted.begin() + 2);
  if (!wanted.empty() && wanted.size() != windows.size()) {
    invalid("'output_shape' is {}, but must have {} values", wanted, windows.size());
  }

  for (int i = 0; i < std::ssize(windows); ++i) {
    prim::Window& window = windows[i];
    if (wanted.empty() && !is_same(mode)) {
      window.pad_after = window.pad_after - extra[i];
      continue;
    }
    const Dim input = image.dim(2 + i);
    const Dim output = wanted.empty() ? input * window.stride : wanted[i];
    const Dim excess = (input - 1) * window.stride + window.extent() - output;
    // An output that is larger than the windows reach grows at its end only.
    share_padding(window, max(excess + extra[i], 0), mode);
    window.pad_after = excess - window.pad_before;
  }
  return windows;
}

/// From [in, out / groups, spatial...] to [out, in / groups, spatial...].
Array outputs_first(Array weights, int64_t groups) {
  if (groups == 1) return move_axis(weights, 1, 0);
  Dims shape = weights.shape();
  const Dim inputs = floor_divide(shape[0], groups);
  if (differ(inputs * groups, shape[0])) {
    invalid("the weights {} cannot form {} groups", shape, groups);
  }
  const Array grouped =
      reshape(weights, {groups, inputs, shape[1], product(Dims(shape.begin() + 2, shape.end()))});
  shape[0] = shape[1] * groups;
  shape[1] = inputs;
  return reshape(move_axis(grouped, 2, 1), std::move(shape));
}

Array conv_transpose(const Context& node) {
  const Array image = node.input(0);
  const Array weights = node.input(1);
  const prim::Conv conv{transposed_windows(node, image, kernel_of(node, weights)), groups_of(node),
                        true};
  return apply(conv, {image}, {outputs_first(weights, conv.groups)}, node.optional_input(2));
}

TENON_OPERATOR(kOnnx, "Conv", 1, [](const Context& node) {
  return convolve(node, {node.input(0)}, {node.input(1)}, node.optional_input(2));
});
TENON_OPERATOR(kOnnx, "ConvTranspose", 1, conv_transpose);

}  // namespace

Array convolve(const Context& node, const Operand& image, const Operand& weights,
               std::optional<Array> bias) {
  const Windows windows = padded_windows(node, image.values, kernel_of(node, weights.values));
  return apply({windows, groups_of(node)}, image, weights, bias);
}

}  // namespace tenon::ops
