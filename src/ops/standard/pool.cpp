#include "ops/registry.h"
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

Array pool(const Context& node, prim::Pool::Kind kind) {
  const Array x = node.input(0);
  const Windows windows = with_height(padded_windows(node, x, node.integers("kernel_shape")));
  const Array image = to_channels_last(x);
  Dims overhang(windows.size());
  if (node.flag("ceil_mode") && !is_same(auto_pad_of(node))) {
    for (int i = 0; i < std::ssize(windows); ++i) {
      overhang[i] = overhang_of(windows[i], image.dim(1 + i));
    }
  }
  const prim::Pool primitive{kind, windows, overhang, node.flag("count_include_pad")};
  return to_channels_first(emit(primitive, {image}), x.rank());
}

TENON_OPERATOR(kOnnx, "MaxPool", 1,
               [](const Context& node) { return pool(node, prim::Pool::Kind::max); });
TENON_OPERATOR(kOnnx, "AveragePool", 7,
               [](const Context& node) { return pool(node, prim::Pool::Kind::average); });

}  // namespace
}  // namespace tenon::ops
