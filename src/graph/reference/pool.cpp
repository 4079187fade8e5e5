#include <algorithm>
#include <limits>

#include "base/arithmetic.h"
#include "graph/reference/arrays.h"
#include "graph/reference/primitives.h"
#include "graph/reference/windows.h"

namespace tenon::reference {
namespace {

/// The taps of the window at `position` that fall on the image or its padding.
int64_t padded_tap_count(const prim::Pool& pool, const Shape& image, const Shape& position) {
  int64_t count = 1;
  for (size_t axis = 0; axis < position.size(); ++axis) {
    const prim::Window& window = pool.windows[axis];
    const int64_t padded = image[axis + 1] + window.pad_before.value() + window.pad_after.value();
    const int64_t room = std::max<int64_t>(padded - position[axis] * window.stride, 0);
    count *= std::min(window.size, divide_up(room, window.dilation));
  }
  return count;
}

}  // namespace

Tensor run(const prim::Pool& pool, const Call& call) {
  const Tensor image = cast(call.inputs[0], DType::f64);
  const std::optional<Quantization>& quantization = call.types[0]->quantization;
  const double zero = quantization ? quantization->zero_points[0] : 0;
  const int64_t channels = call.shape.back();
  const int64_t image_size = count_from(image.shape(), 1);
  const int64_t output_size = count_from(call.shape, 1);
  const Tensor result(DType::f64, call.shape);
  const double* const images = image.values<double>().data();
  double* pixel = result.values<double>().data();

  const auto pool_window = [&](const Shape& position, std::span<const Tap> taps) {
    const int64_t count =
        pool.count_padding ? padded_tap_count(pool, image.shape(), position) : std::ssize(taps);
    for (int64_t batch = 0; batch < call.shape[0]; ++batch) {
      for (int64_t channel = 0; channel < channels; ++channel) {
        double greatest = -std::numeric_limits<double>::infinity();
        double sum = 0;
        for (const Tap& tap : taps) {
          const double value = images[batch * image_size + tap.in_image * channels + channel];
          greatest = std::max(greatest, value);
          sum += value - zero;
        }
        const double average = zero + sum / static_cast<double>(std::max<int64_t>(count, 1));
        pixel[batch * output_size + channel] =
            pool.kind == prim::Pool::Kind::max ? greatest : average;
      }
    }
    pixel += channels;
  };
  for_each_window(pool.windows, false, image.shape(), call.shape, pool_window);
  return rounded(result, call.dtype);
}

}  // namespace tenon::reference
