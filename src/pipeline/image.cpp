#include "pipeline/image.h"

#include <algorithm>
#include <cmath>

// Images are [batch, height, width, channels] throughout, as the convolutions want them.

namespace tenon::pipeline {
namespace {

using namespace ops;

constexpr int kChannels = 3;

/// A model's input, read as images.
struct Layout {
  bool channels_first = false;
  Dims shape;

  int64_t channels() const { return shape[3] == 1 ? 1 : 3; }
};

Layout layout_of(const Type& type) {
  const bool holds_pixels = type.dtype != DType::i8 && type.dtype != DType::boolean;
  if (holds_pixels && (type.rank() == 3 || type.rank() == 4)) {
    Dims shape = type.shape;
    shape.insert(shape.begin(), 4 - type.rank(), 1);
    Layout first{true, {shape[0], shape[2], shape[3], shape[1]}};
    Layout last{false, shape};
    for (const int64_t channels : {3, 1}) {
      if (shape[1] == channels) return first;
      if (shape[3] == channels) return last;
    }
    if (!shape[1].is_constant()) return first;
  }
  invalid("{} cannot take an image", to_string(type));
}

void check(const ImageInput& options) {
  for (const std::string& order : {options.channels, options.model_channels}) {
    if (order != "rgb" && order != "bgr") invalid("channels are 'rgb' or 'bgr', not '{}'", order);
  }
  if (options.fill < 0 || options.fill > 255) {
    invalid("the fill must be from 0 to 255, not {}", options.fill);
  }
  const auto is_finite = [](float number) { return std::isfinite(number); };
  const auto is_scale = [](float number) { return std::isnormal(number); };
  if (!std::ranges::all_of(options.mean, is_finite)) invalid("the mean must be finite");
  if (!std::ranges::all_of(options.deviation, is_scale) || !is_scale(options.range)) {
    invalid("the range and the deviation must be finite, and not 0");
  }
}

Array declare(Builder& builder, const Layout& layout, const ImageInput& options) {
  Dims shape{Dim(Symbol::fresh("image_height")), Dim(Symbol::fresh("image_width")), 3};
  if (options.batched) {
    const Dim& batch = layout.shape[0];
    // Under the model's name, which its outputs show too.
    shape.insert(shape.begin(),
                 batch.is_constant() ? batch : Dim(Symbol::fresh(batch.to_string())));
  }
  return with_rank({builder, builder.input(options.channels + "_image", {DType::u8, shape})}, 4);
}

Array resized(Array pixels, const Framing& framing, const ImageInput& options) {
  prim::Resize resize{.axes = std::vector<std::optional<prim::Resize::Axis>>(4),
                      .mode = prim::Resize::Mode::linear,
                      .antialias = options.antialias.value_or(options.fit != "letterbox")};
  // Pillow's filter ends at the border, where ONNX's would repeat it.
  resize.exclude_outside = resize.antialias;
  for (int axis = 1; const Side& side : framing.sides) {
    pixels = slice(pixels, axis, {side.from, side.taken});
    resize.axes[axis++] = {.size = side.placed};
  }
  return emit(std::move(resize), {cast(pixels, DType::f32)});
}

Array padded(Array pixels, const Framing& framing, const ImageInput& options) {
  if (options.fit != "letterbox") return pixels;
  prim::Pad pad{.before = Dims(4, 0), .after = Dims(4, 0)};
  for (int axis = 1; const Side& side : framing.sides) {
    pad.before[axis] = side.to;
    pad.after[axis++] = side.input - side.to - side.placed;
  }
  return emit(std::move(pad), {pixels, scalar(pixels.builder(), DType::f32, options.fill)});
}

Array in_model_channels(Array pixels, const Layout& layout, const ImageInput& options) {
  if (layout.channels() == 3) {
    return options.channels == options.model_channels ? pixels
                                                      : slice(pixels, kChannels, {2, 3, -1});
  }
  // ITU-R BT.601, as in Pillow and OpenCV.
  const auto luma = [](auto red, auto green, auto blue) {
    return red * 0.299 + green * 0.587 + blue * 0.114;
  };
  const int64_t red = options.channels == "rgb" ? 0 : 2;
  const auto plane = [&](int64_t channel) { return slice(pixels, kChannels, {channel, 1}); };
  return map(luma, plane(red), plane(1), plane(2 - red));
}

/// Gives the sizes the model's own symbols, which its nodes are written in.
Array in_model_sizes(Array pixels, const Layout& layout) {
  Builder& builder = pixels.builder();
  prim::Bind bind;
  Dims sizes;
  for (int axis = 0; axis < 4; ++axis) {
    if (const std::optional<Symbol> symbol = layout.shape[axis].symbol()) {
      bind.symbols.push_back(*symbol);
      sizes.push_back(pixels.dim(axis));
    }
  }
  if (!sizes.empty()) {
    builder.add_node(std::move(bind), {builder.add(prim::Sizes{sizes, {std::ssize(sizes)}}, {})});
  }
  Dims shape = layout.shape;
  // A lone image fills a batch of a fixed size with copies.
  if (shape[0].is_constant()) shape[0] = pixels.dim(0);
  return broadcast(reshape(pixels, std::move(shape)), layout.shape);
}

/// One number for each of the model's channels, or one for all where that is the same.
Array per_channel(Builder& builder, std::array<float, 3> numbers, const Layout& layout,
                  const ImageInput& options) {
  if (layout.channels() == 1 || std::ranges::count(numbers, numbers[0]) == 3) {
    return scalar(builder, DType::f32, (double{numbers[0]} + numbers[1] + numbers[2]) / 3);
  }
  if (options.model_channels == "bgr") std::ranges::reverse(numbers);
  return constant(builder, Tensor::from<float>({3}, {numbers.begin(), numbers.end()}));
}

Array normalized(Array pixels, DType dtype, const Layout& layout, const ImageInput& options) {
  if (!is_float(dtype)) return map([&](auto pixel) { return cast(round(pixel), dtype); }, pixels);
  Builder& builder = pixels.builder();
  const Array deviation = per_channel(builder, options.deviation, layout, options);
  const Array scale = map([&](auto by) { return options.range / 255.0 / by; }, deviation);
  const Array shift = map([](auto mean, auto by) { return -mean / by; },
                          per_channel(builder, options.mean, layout, options), deviation);
  return cast(map([](auto pixel, auto a, auto b) { return pixel * a + b; }, pixels, scale, shift),
              dtype);
}

}  // namespace

PreparedImage prepare_image(Builder& builder, const Type& wanted, const ImageInput& options) {
  check(options);
  const Layout layout = layout_of(wanted);
  if (options.batched && wanted.rank() == 3) invalid("{} has no batch", to_string(wanted));
  const auto begin = [&](const char* name, const char* kind) {
    builder.set_origins({{fmt::format("image/{}", name), kind}});
  };

  begin("resize", "Resize");
  Array pixels = declare(builder, layout, options);
  const Framing framing =
      frame({pixels.dim(1), pixels.dim(2)}, {layout.shape[1], layout.shape[2]}, options);
  pixels = resized(pixels, framing, options);
  begin("channels", "Gather");
  pixels = in_model_channels(pixels, layout, options);
  begin("letterbox", "Pad");
  pixels = padded(pixels, framing, options);
  begin("normalize", "Mul");
  pixels = normalized(in_model_sizes(pixels, layout), wanted.dtype, layout, options);
  if (layout.channels_first) pixels = move_axis(pixels, kChannels, 1);
  return {reshape(pixels, wanted.shape), framing};
}

}  // namespace tenon::pipeline
