// Convolution and pooling, with their channels first.

#include <algorithm>
#include <limits>

#include "graph/reference/arrays.h"
#include "onnx/export/operators.h"

namespace tenon::exporter {
namespace {

using Windows = std::vector<prim::Window>;

Order channels_first(const Windows& windows) {
  return passes::inverse(passes::channels_last_order(static_cast<int>(windows.size()) + 2));
}

/// One field of each window, after two zeros for the batch and the channels.
Dims pads_of(const Windows& windows, Dim prim::Window::* side) {
  Dims pads(2);
  for (const prim::Window& window : windows) pads.push_back(window.*side);
  return pads;
}

bool has_constant_pads(const Windows& windows) {
  return is_constant(pads_of(windows, &prim::Window::pad_before)) &&
         is_constant(pads_of(windows, &prim::Window::pad_after));
}

/// The pads must be constant.
Attributes attributes_of(const Windows& windows) {
  Integers sizes;
  Integers strides;
  Integers dilations;
  Integers pads(2 * windows.size());
  for (const prim::Window& window : windows) {
    pads[sizes.size()] = window.pad_before.value();
    pads[windows.size() + sizes.size()] = window.pad_after.value();
    sizes.push_back(window.size);
    strides.push_back(window.stride);
    dilations.push_back(window.dilation);
  }
  Attributes attributes{{"kernel_shape", sizes}, {"strides", strides}, {"pads", pads}};
  if (std::ranges::count(dilations, 1) != std::ssize(dilations))
    attributes["dilations"] = dilations;
  return attributes;
}

/// Moves the pads of the windows into a Pad node.
Name take_pads(Emitter& out, const Name& image, Windows& windows, const Name& fill) {
  Name padded = out.pad(image, pads_of(windows, &prim::Window::pad_before),
                        pads_of(windows, &prim::Window::pad_after), fill);
  for (prim::Window& window : windows) window.pad_before = window.pad_after = 0;
  return padded;
}

/// A list with one number per output channel, ready to broadcast.
Name per_channel(Scope& scope, const Name& list) {
  Dims shape(scope.type(0).rank() - 1, 1);
  shape[0] = scope.type(1).shape[0];
  return scope.out().reshape(list, shape);
}

Name add_bias(Scope& scope, const Name& sums) {
  if (scope.input_count() < 3) return sums;
  return scope.out().emit("Add", {sums, per_channel(scope, scope.input(2))});
}

/// `inputs` lack the zero points of the weights. ONNX Runtime takes only one, so for several it is
/// used that conv(x, w - z) is conv(x, w) - z * conv(x, ones).
Name write_integer(Scope& scope, Names inputs, const Attributes& attributes) {
  Emitter& out = scope.out();
  const Type& weights = scope.type(1);
  const Name zeros = zero_points(scope, 1, 0);
  if (!has_several_zero_points(weights)) {
    inputs.push_back(zeros);
    return out.emit("ConvInteger", inputs, attributes);
  }
  const Name sums = out.emit("ConvInteger", inputs, attributes);
  inputs[1] = out.emit("Expand", {out.scalar(weights.dtype, 1), out.sizes(weights.shape)});
  const Name excess =
      out.emit("Mul", {out.emit("ConvInteger", inputs, attributes),
                       per_channel(scope, out.cast(zeros, weights.dtype, DType::i32))});
  return out.emit("Sub", {sums, excess});
}

/// From [out, in / groups, spatial...] to [in, out / groups, spatial...].
Name inputs_first(Scope& scope, int64_t groups) {
  Emitter& out = scope.out();
  Dims shape = scope.type(1).shape;
  const Dims grouped{groups, floor_divide(shape[0], groups), shape[1],
                     product(Dims(shape.begin() + 2, shape.end()))};
  const Order swap{0, 2, 1, 3};
  shape[0] = grouped[2] * groups;
  shape[1] = grouped[1];
  if (const Tensor* weights = scope.constant(1)) {
    return out.constant(reference::transposed(weights->reshaped(to_shape(grouped)), swap)
                            .reshaped(to_shape(shape)));
  }
  return out.reshape(out.transpose(out.reshape(scope.input(1), grouped), swap), shape);
}

Name write_transposed(const prim::Conv& conv, Scope& scope, const Name& image) {
  Emitter& out = scope.out();
  if (!is_float(scope.type(0).dtype)) unsupported("ONNX has no ConvTranspose on integers");
  Names inputs{image, inputs_first(scope, conv.groups)};
  const auto is_attribute = [](const prim::Window& window) {
    return window.pad_before.value() >= 0 && -window.pad_after.value() < window.stride;
  };
  const bool fits =
      has_constant_pads(conv.windows) && std::ranges::all_of(conv.windows, is_attribute);

  Windows windows = conv.windows;
  Integers extra;
  Dims before(2);
  Dims after(2);
  for (prim::Window& window : windows) {
    before.push_back(0 - window.pad_before);
    after.push_back(0 - window.pad_after);
    if (!fits) window.pad_before = window.pad_after = 0;
    extra.push_back(std::max<int64_t>(-window.pad_after.value(), 0));
    window.pad_after = window.pad_after + extra.back();
  }
  Attributes attributes = attributes_of(windows);
  attributes.insert({{"group", conv.groups}, {"output_padding", extra}});
  if (fits && scope.input_count() == 3) inputs.push_back(scope.input(2));
  Name sums = out.emit("ConvTranspose", inputs, attributes);
  if (fits) return sums;
  return add_bias(scope, out.pad(sums, before, after, out.scalar(scope.type(0).dtype, 0)));
}

Name write_max_pool(Scope& scope, const Name& image, Windows windows) {
  const Name lowest =
      scope.out().scalar(scope.type(0).dtype, -std::numeric_limits<double>::infinity());
  const Name padded = take_pads(scope.out(), image, windows, lowest);
  return scope.out().emit("MaxPool", {padded}, attributes_of(windows));
}

/// The average of the padded image, over that of an image of ones wherever the pool counts.
/// `windows` reach over the overhang.
Name write_average_pool(const prim::Pool& pool, Scope& scope, const Name& image,
                        const Windows& windows) {
  Emitter& out = scope.out();
  const DType dtype = scope.type(0).dtype;
  const auto average = [&](const Name& x, Windows around) {
    const Name padded = take_pads(out, x, around, out.scalar(dtype, 0));
    return out.emit("AveragePool", {padded}, attributes_of(around));
  };
  Dims counted{1, 1};
  Windows uncounted = windows;
  for (size_t i = 0; i < windows.size(); ++i) {
    counted.push_back(scope.type(0).shape[i + 1]);
    if (!pool.count_padding) continue;
    counted.back() = counted.back() + pool.windows[i].pad_before + pool.windows[i].pad_after;
    uncounted[i].pad_before = 0;
    uncounted[i].pad_after = windows[i].pad_after - pool.windows[i].pad_after;
  }
  const Name ones = out.emit("Expand", {out.scalar(dtype, 1), out.sizes(counted)});
  return out.emit("Div", {average(image, windows), average(ones, uncounted)});
}

}  // namespace

Held write(const prim::Conv& conv, Scope& scope) {
  Emitter& out = scope.out();
  const Order order = channels_first(conv.windows);
  Name image = scope.input(0, order);
  if (conv.transposed) return {write_transposed(conv, scope, image), order};

  const DType dtype = scope.type(0).dtype;
  const Name zero = is_float(dtype) ? out.scalar(dtype, 0) : zero_points(scope, 0);
  Windows windows = conv.windows;
  if (!has_constant_pads(windows)) image = take_pads(out, image, windows, zero);
  Attributes attributes = attributes_of(windows);
  attributes["group"] = conv.groups;
  Names inputs{image, scope.input(1)};
  if (is_float(dtype)) {
    if (scope.input_count() == 3) inputs.push_back(scope.input(2));
    return {out.emit("Conv", inputs, attributes), order};
  }
  inputs.push_back(zero);
  return {add_bias(scope, write_integer(scope, inputs, attributes)), order};
}

Held write(const prim::Pool& pool, Scope& scope) {
  const Order order = channels_first(pool.windows);
  const Name image = scope.input(0, order);
  const bool is_max = pool.kind == prim::Pool::Kind::max;
  if (!is_max && !is_float(scope.type(0).dtype)) unsupported("ONNX has no AveragePool on integers");

  // Runtimes disagree about the last window of 'ceil_mode', so the overhang becomes padding.
  Windows windows = pool.windows;
  bool counts_part = false;
  for (size_t i = 0; i < pool.overhang.size(); ++i) {
    windows[i].pad_after = windows[i].pad_after + pool.overhang[i];
    counts_part |= !is_max && pool.count_padding && pool.overhang[i] != 0;
  }
  const auto is_attribute = [](const prim::Window& window) {
    return std::max(window.pad_before.value(), window.pad_after.value()) < window.size;
  };
  if (counts_part || !has_constant_pads(windows) || !std::ranges::all_of(windows, is_attribute)) {
    return {is_max ? write_max_pool(scope, image, windows)
                   : write_average_pool(pool, scope, image, windows),
            order};
  }
  Attributes attributes = attributes_of(windows);
  if (!is_max) attributes["count_include_pad"] = int64_t{pool.count_padding};
  return {scope.out().emit(is_max ? "MaxPool" : "AveragePool", {image}, attributes), order};
}

}  // namespace tenon::exporter
