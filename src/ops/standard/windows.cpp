#include "ops/standard/windows.h"

#include <algorithm>
#include <limits>

namespace tenon::ops {
namespace {

void check_range(std::string_view name, const Integers& values, int64_t least) {
  // Small enough for products of two to fit in int64.
  constexpr int64_t kMost = std::numeric_limits<int32_t>::max();
  if (std::ranges::any_of(values, [&](int64_t value) { return value < least || value > kMost; })) {
    invalid("'{}' is {}, but its values must be between {} and {}", name, values, least, kMost);
  }
}

}  // namespace

AutoPad auto_pad_of(const Context& node) {
  if (node.text("auto_pad", "").empty()) return AutoPad::none;
  return node.choice<AutoPad>("auto_pad", {{"NOTSET", AutoPad::none},
                                           {"VALID", AutoPad::valid},
                                           {"SAME_UPPER", AutoPad::same_upper},
                                           {"SAME_LOWER", AutoPad::same_lower}});
}

Integers per_axis(const Context& node, std::string_view name, size_t count, int64_t least) {
  Integers values = node.integers(name, Integers(count, least));
  if (values.size() != count) invalid("'{}' is {}, but must have {} values", name, values, count);
  check_range(name, values, least);
  return values;
}

Windows explicit_windows(const Context& node, Array image, const Integers& sizes) {
  require_rank(image, 3, "the input");
  const size_t count = image.rank() - 2;
  if (sizes.size() != count) {
    invalid("the kernel {} does not fit the input {}", sizes, image.shape());
  }
  check_range("kernel_shape", sizes, 1);
  const Integers strides = per_axis(node, "strides", count, 1);
  const Integers dilations = per_axis(node, "dilations", count, 1);
  const Integers pads = auto_pad_of(node) == AutoPad::none ? per_axis(node, "pads", 2 * count, 0)
                                                           : Integers(2 * count);
  Windows windows;
  for (size_t i = 0; i < count; ++i) {
    windows.push_back({sizes[i], strides[i], dilations[i], pads[i], pads[count + i]});
  }
  return windows;
}

Windows padded_windows(const Context& node, Array image, const Integers& sizes) {
  Windows windows = explicit_windows(node, image, sizes);
  const AutoPad mode = auto_pad_of(node);
  if (!is_same(mode)) return windows;
  int axis = 2;
  for (prim::Window& window : windows) {
    const Dim size = image.dim(axis++);
    const Dim reach = (ceil_divide(size, window.stride) - 1) * window.stride + window.extent();
    share_padding(window, max(reach - size, 0), mode);
  }
  return windows;
}

void share_padding(prim::Window& window, const Dim& total, AutoPad mode) {
  const Dim half = floor_divide(total, 2);
  window.pad_before = mode == AutoPad::same_upper ? half : total - half;
  window.pad_after = total - window.pad_before;
}

Array tap_positions(Builder& builder, const prim::Window& window, const Dim& count) {
  const auto position = [&](auto output, auto tap, auto padding) {
    return output * window.stride + tap * window.dilation - padding;
  };
  return map(position, along_axis(iota(builder, count), 0, 2), iota(builder, window.size),
             scalar(builder, window.pad_before));
}

Dim window_count(const prim::Window& window, const Dim& size) {
  return floor_divide(size + window.pad_before + window.pad_after - window.extent(),
                      window.stride) +
         1;
}

Windows with_height(Windows windows) {
  if (windows.size() == 1) windows.insert(windows.begin(), prim::Window());
  return windows;
}

Array with_height(Array x) {
  return x.rank() == 3 ? unsqueeze(x, {2}) : x;
}

Array to_channels_last(Array image) {
  image = with_height(image);
  return move_axis(image, 1, image.rank() - 1);
}

Array to_channels_first(Array image, int rank) {
  image = move_axis(image, image.rank() - 1, 1);
  return rank == 3 ? squeeze(image, {2}) : image;
}

}  // namespace tenon::ops
