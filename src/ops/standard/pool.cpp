#include "ops/registry.h"
#include "ops/standard/computed_axes.h"
#include "ops/standard/sampling.h"
#include "ops/standard/windows.h"

namespace tenon::ops {
namespace {

/// How far the last window reaches past the padding when the output's size is rounded up. No window
/// is added that would start in the padding after the image.
Dim overhang_of(const prim::Window& window, const Dim& size) {
  if (window.stride == 1) return 0;
  const Dim end = window.pad_before + size;
  const Dim padded = end + window.pad_after;
  const Dim count = min(ceil_divide(padded - window.extent(), window.stride) + 1,
                        ceil_divide(end, window.stride));
  return max((count - 1) * window.stride + window.extent() - padded, 0);
}

Windows windows_of(const Context& node) {
  return padded_windows(node, node.input(0), node.integers("kernel_shape"));
}

prim::Pool pool_of(const Context& node, prim::Pool::Kind kind) {
  prim::Pool pool{kind, with_height(windows_of(node)), {}, node.flag("count_include_pad")};
  const Array image = with_height(node.input(0));
  const bool rounds_up = node.flag("ceil_mode") && !is_same(auto_pad_of(node));
  for (int i = 0; i < std::ssize(pool.windows); ++i) {
    pool.overhang.push_back(rounds_up ? overhang_of(pool.windows[i], image.dim(2 + i)) : 0);
  }
  return pool;
}

Array apply(const prim::Pool& pool, Array x) {
  return to_channels_first(emit(pool, {to_channels_last(x)}), x.rank());
}

/// int64 [windows, taps]: each tap's place in the flattened image, or -1 in the padding.
Array tap_places(Builder& builder, const Windows& windows, const Dims& image, const Dims& counts) {
  Array places = filled(builder, DType::i64, 0, {1, 1});
  const auto join = [](auto earlier, auto position, auto size) {
    return where((earlier < 0) | (position < 0) | (position >= size), -1,
                 earlier * size + position);
  };
  for (size_t i = 0; i < windows.size(); ++i) {
    places = flatten(map(join, unsqueeze(places, {1, 3}),
                         unsqueeze(tap_positions(builder, windows[i], counts[i]), {0, 2}),
                         scalar(builder, image[i])),
                     2);
  }
  return places;
}

/// [batch * channels, pixels]
Array planes_of(Array x) {
  return flatten(x, 2);
}

/// The place in all of `x` of the first element of each window that has its maximum.
Array places_of_maxima(const Context& node, Array x, Array maxima) {
  Builder& builder = node.builder();
  const Dims image = extent_of(x);
  const Array places = tap_places(builder, windows_of(node), image, extent_of(maxima));
  const Array taps = take(planes_of(x), map([](auto place) { return max(place, 0); }, places), 1);
  const auto wins = [](auto value, auto most, auto place) {
    return cast(((value == most) | is_nan(value)) & (place >= 0), DType::u8);
  };
  const Array winners = reduce(prim::Reduce::Kind::argmax,
                               map(wins, taps, unsqueeze(planes_of(maxima), {2}), places), {2});
  Array found = take_along(broadcast(places, taps.shape()), winners, 2);
  if (node.flag("storage_order")) {
    const Array by_columns = node.call(
        "Transpose", {reshape(iota(builder, product(image)), {image.rbegin(), image.rend()})});
    found = take(reshape(by_columns, {product(image)}), found);
  }
  const auto overall = [](auto place, auto plane, auto size) { return plane * size + place; };
  return reshape(map(overall, found, along_axis(iota(builder, taps.dim(0)), 0, 3),
                     scalar(builder, product(image))),
                 maxima.shape());
}

Arrays max_pool(const Context& node) {
  const Array x = node.input(0);
  const Array y = apply(pool_of(node, prim::Pool::Kind::max), x);
  if (node.output_count() < 2) return {y};
  return {y, places_of_maxima(node, x, y)};
}

/// The norm of order "p", given a way to sum.
Array norm_by(const Context& node, const std::function<Array(Array)>& add_up) {
  const int64_t order = node.integer("p", 2);
  if (order < 1) invalid("'p' must be positive, but is {}", order);
  const DType dtype = node.input(0).dtype();
  const auto raised = [&](auto x) { return order == 2 ? x * x : pow(abs(x), order); };
  const auto root = [&](auto x) {
    return order == 2 ? sqrt(x) : pow(x, 1.0 / static_cast<double>(order));
  };
  return cast(map(root, add_up(map(raised, cast(node.input(0), working_type(dtype))))), dtype);
}

Array lp_pool(const Context& node) {
  // With all else counted as padding, every average has the same divisor.
  prim::Pool pool = pool_of(node, prim::Pool::Kind::average);
  pool.count_padding = true;
  double taps = 1;
  for (size_t i = 0; i < pool.windows.size(); ++i) {
    prim::Window& window = pool.windows[i];
    window.pad_after = window.pad_after + std::exchange(pool.overhang[i], 0);
    taps *= static_cast<double>(window.size);
  }
  return norm_by(
      node, [&](Array x) { return map([&](auto mean) { return mean * taps; }, apply(pool, x)); });
}

Array global_lp_pool(const Context& node) {
  require_rank(node.input(0), 2, "the input");
  return norm_by(
      node, [](Array x) { return reduce(prim::Reduce::Kind::sum, x, axes_between(2, x.rank())); });
}

Array max_unpool(const Context& node) {
  const Array x = node.input(0);
  const Windows windows = explicit_windows(node, x, node.integers("kernel_shape"));
  Dims shape = x.shape();
  for (size_t i = 0; i < windows.size(); ++i) {
    const prim::Window& window = windows[i];
    shape[2 + i] =
        (shape[2 + i] - 1) * window.stride + window.size - window.pad_before - window.pad_after;
  }
  if (node.has_input(2)) shape = as_sizes(node.input(2));
  const Array zeros = filled(node.builder(), x.dtype(), 0, {product(shape)});
  return reshape(emit(prim::Scatter{}, {zeros, node.input(1), x}), shape);
}

/// Adds each column's elements to the pixels that its window covers.
Array columns_to_image(const Context& node) {
  Builder& builder = node.builder();
  const Array x = node.input(0);
  require_exact_rank(x, 3, "the input");
  const Dims image = as_sizes(node.input(1));
  const Dims block = as_sizes(node.input(2));
  if (block.size() != image.size()) invalid("the blocks {} do not fit the image {}", block, image);
  const Integers strides = per_axis(node, "strides", image.size(), 1);
  const Integers dilations = per_axis(node, "dilations", image.size(), 1);
  const Integers pads = per_axis(node, "pads", 2 * image.size(), 0);

  // [taps, windows], in the padded image. The size of a block may be computed, unlike a window's.
  Array places = filled(builder, DType::i64, 0, {1, 1});
  Dims padded{x.dim(0), floor_divide(x.dim(1), max(product(block), 1))};
  prim::Slice crop{{{0, padded[0]}, {0, padded[1]}}};
  for (size_t i = 0; i < image.size(); ++i) {
    const Dim& size = padded.emplace_back(image[i] + pads[i] + pads[image.size() + i]);
    const Dim count = floor_divide(size - (block[i] - 1) * dilations[i] - 1, strides[i]) + 1;
    const auto join = [&](auto earlier, auto tap, auto window, auto length) {
      return earlier * length + tap * dilations[i] + window * strides[i];
    };
    places = flatten(map(join, unsqueeze(places, {1, 3}), along_axis(iota(builder, block[i]), 1, 4),
                         iota(builder, count), scalar(builder, size)),
                     2);
    crop.ranges.push_back({pads[i], image[i]});
  }
  const Array zeros = planes_of(filled(builder, x.dtype(), 0, padded));
  const Array updates = reshape(x, {zeros.dim(0), places.dim(0), places.dim(1)});
  const prim::Scatter add{{prim::Gather::Kind::slices, 1}, prim::Scatter::Combine::add};
  return emit(crop, {reshape(emit(add, {zeros, places, updates}), padded)});
}

TENON_OPERATOR(kOnnx, "MaxPool", 1, max_pool);
TENON_OPERATOR(kOnnx, "AveragePool", 7, [](const Context& node) {
  return apply(pool_of(node, prim::Pool::Kind::average), node.input(0));
});
TENON_OPERATOR(kOnnx, "LpPool", 2, lp_pool);
TENON_OPERATOR(kOnnx, "GlobalLpPool", 2, global_lp_pool);
TENON_OPERATOR(kOnnx, "MaxUnpool", 9, max_unpool);
TENON_OPERATOR(kOnnx, "Col2Im", 18, columns_to_image);

}  // namespace
}  // namespace tenon::ops
