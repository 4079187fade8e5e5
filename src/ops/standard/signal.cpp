// Fourier transforms are products with a matrix of sines and cosines, which a plan folds. That
// suits the frames of a few hundred samples that models use; its cost is the square of the length.

#include <numbers>

#include "ops/registry.h"
#include "ops/standard/computed_axes.h"

namespace tenon::ops {
namespace {

struct Transform {
  /// Of the signal.
  Dim length;
  bool inverse = false;
  bool one_sided = false;

  Dim bins() const { return one_sided ? floor_divide(length, 2) + 1 : length; }
  Dim inputs() const { return inverse ? bins() : length; }
  Dim outputs() const { return inverse ? length : bins(); }
  /// Real numbers in each output.
  int64_t output_parts() const { return inverse && one_sided ? 1 : 2; }
};

/// [inputs * parts, outputs * their parts]. Angles are reduced as integers, and quarter turns are
/// exact, so that sums which should vanish do.
Array basis_of(Builder& builder, const Transform& transform, const Dim& parts, DType dtype) {
  const auto entry = [&](auto input, auto from, auto output, auto to, auto length) {
    // The cosine of a number of quarters of 1 / length of a turn.
    const Traced lag = transform.inverse ? from - to + 4 : to - from + 4;
    const Traced quarters =
        remainder(remainder(input * output, length) * 4 + lag * length, length * 4);
    const Traced real_length = cast(length, DType::f64);
    Traced value = sin(cast(abs(quarters - length * 2) - length, DType::f64) / real_length *
                       (std::numbers::pi / 2));
    if (transform.inverse) value = value / real_length;
    // All bins but the first and the middle one stand for their mirror images too.
    if (transform.inverse && transform.one_sided)
      value = where((input == 0) | (input * 2 == length), value, value * 2);
    return cast(value, dtype);
  };
  const auto indices = [&](const Dim& count, int axis) {
    return along_axis(iota(builder, count), axis, 4);
  };
  return flatten(
      map(entry, indices(transform.inputs(), 0), indices(parts, 1), indices(transform.outputs(), 2),
          indices(transform.output_parts(), 3), scalar(builder, transform.length)),
      2);
}

/// From [a, b, samples, parts] to [a, b, outputs, their parts]. Samples are dropped or added to
/// fit.
Array apply(const Transform& transform, Array x) {
  if (differ(x.dim(3), 1) && differ(x.dim(3), 2))
    invalid("the last axis must have 1 or 2 elements, not {}", x.dim(3));
  const Dim kept = min(x.dim(2), transform.inputs());
  const Array rows = flatten(
      cast(pad(slice(x, 2, {0, kept}), 2, 0, transform.inputs() - kept), working_type(x.dtype())),
      2);
  const Array y =
      emit(prim::MatMul{}, {rows, basis_of(x.builder(), transform, x.dim(3), rows.dtype())});
  return cast(reshape(y, {x.dim(0), x.dim(1), transform.outputs(), transform.output_parts()}),
              x.dtype());
}

Dim count_in(const Context& node, int index, std::string_view name) {
  return as_scalar(node.input(index), name).elements().front();
}

Array dft(const Context& node) {
  const Array x = node.input(0);
  require_rank(x, 2, "the input");
  const Array given = node.optional_input(2).value_or(
      scalar(node.builder(), node.integer("axis", node.opset() < 20 ? 1 : -2)));
  // The last axis, with the parts of a complex number, cannot be chosen, but is counted.
  const auto [view, shape_with] = around_axis(
      x, map([](auto axis) { return where(axis < -1, axis + 1, axis); }, given), x.rank() - 1);
  const Dim parts = x.shape().back();
  const Array signals = move_axis(
      reshape(view, {view.dim(0), view.dim(1), floor_divide(view.dim(2), parts), parts}), 1, 2);

  Transform transform{view.dim(1), node.flag("inverse"), node.flag("onesided")};
  if (transform.inverse && transform.one_sided) transform.length = 2 * (transform.length - 1);
  if (node.has_input(1)) transform.length = count_in(node, 1, "dft_length");
  Dims shape = shape_with(transform.outputs());
  shape.back() = transform.output_parts();
  return reshape(move_axis(apply(transform, signals), 2, 1), std::move(shape));
}

Array stft(const Context& node) {
  Builder& builder = node.builder();
  const Array x = node.input(0).rank() == 2 ? unsqueeze(node.input(0), {2}) : node.input(0);
  require_exact_rank(x, 3, "the signal");
  const std::optional<Array> window = node.optional_input(2);
  const Dim step = max(count_in(node, 1, "frame_step"), 1);
  const Dim length = node.has_input(3) ? count_in(node, 3, "frame_length")
                     : window          ? window->size()
                                       : x.dim(1);
  const Array frame_numbers =
      along_axis(iota(builder, floor_divide(x.dim(1) - length, step) + 1), 0, 2);
  const Array places = map([](auto frame, auto sample, auto hop) { return frame * hop + sample; },
                           frame_numbers, iota(builder, length), scalar(builder, step));
  Array frames = take(x, places, 1);
  if (window) frames = frames * reshape(*window, {length, 1});
  return apply({length, false, node.flag("onesided", true)}, frames);
}

/// Earlier opsets have other coefficients, and a function.
Array hamming_window(const Context& node) {
  const Dim size = count_in(node, 0, "size");
  const auto value = [&](auto index, auto period) {
    const Traced angle =
        cast(index, DType::f64) / cast(period, DType::f64) * (2 * std::numbers::pi);
    return cast(node.real("alpha", 0.54F) - cos(angle) * node.real("beta", 0.46F),
                node.dtype("output_datatype", DType::f32));
  };
  return map(value, iota(node.builder(), size),
             scalar(node.builder(), node.flag("periodic", true) ? size : size - 1));
}

/// Triangles between bins that are evenly spaced in log(1 + hertz / 700).
Array mel_weight_matrix(const Context& node) {
  Builder& builder = node.builder();
  const Dim bands = count_in(node, 0, "num_mel_bins");
  const auto real = [&](int index) {
    return cast(as_scalar(node.input(index), "each input"), DType::f64);
  };
  const auto bin_of = [](auto point, auto count, auto length, auto rate, auto low, auto high) {
    const Traced first = log1p(low / 700);
    const Traced hertz = expm1(point * ((log1p(high / 700) - first) / (count + 2)) + first) * 700;
    return floor((length + 1) * hertz / rate);
  };
  const Array points = map(bin_of, cast(iota(builder, bands + 2), DType::f64), real(0), real(1),
                           real(2), real(3), real(4));
  const auto weight = [&](auto bin, auto left, auto centre, auto right) {
    const Traced side =
        where(bin < centre, (bin - left) / (centre - left), (right - bin) / (right - centre));
    return cast(where(bin == centre, 1, max(side, 0)), node.dtype("output_datatype", DType::f32));
  };
  const Array bins =
      cast(iota(builder, floor_divide(count_in(node, 1, "dft_length"), 2) + 1), DType::f64);
  return map(weight, along_axis(bins, 0, 2), slice(points, 0, {0, bands}),
             slice(points, 0, {1, bands}), slice(points, 0, {2, bands}));
}

TENON_OPERATOR(kOnnx, "DFT", 17, dft);
TENON_OPERATOR(kOnnx, "STFT", 17, stft);
TENON_OPERATOR(kOnnx, "HammingWindow", 29, hamming_window);
TENON_OPERATOR(kOnnx, "MelWeightMatrix", 17, mel_weight_matrix);

}  // namespace
}  // namespace tenon::ops
