#include "standalone/numbers.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/shape.h"
#include "expr/scalar.h"

namespace tenon::test {
namespace {

struct Format {
  int fraction_bits;
  int bias;
};

Format format_of(DType dtype) {
  if (dtype == DType::f16) return {10, 15};
  return {dtype == DType::bf16 ? 7 : 23, 127};
}

}  // namespace

double read(const kernels::Description& tensor, const void* element) {
  const size_t bytes = size_of(tensor.dtype);
  int64_t bits = 0;
  std::memcpy(&bits, element, bytes);
  const int64_t sign = int64_t{1} << (8 * bytes - 1);
  if (!is_float(tensor.dtype)) {
    if (tensor.dtype == DType::i8 || tensor.dtype == DType::i16) bits -= 2 * (bits & sign);
    return static_cast<double>(bits - tensor.zero_point) * tensor.scale;
  }
  const auto [fraction_bits, bias] = format_of(tensor.dtype);
  const auto exponent = static_cast<int>((bits & ~sign) >> fraction_bits);
  const double fraction = std::ldexp(bits & ((1 << fraction_bits) - 1), -fraction_bits);
  double magnitude = std::ldexp(exponent > 0 ? 1 + fraction : 2 * fraction, exponent - bias);
  if (exponent > 2 * bias) magnitude = fraction == 0 ? HUGE_VAL : std::nan("");
  return (bits & sign) != 0 ? -magnitude : magnitude;
}

double place_of(const kernels::Description& tensor, double x) {
  if (!is_float(tensor.dtype)) {
    const auto [lowest, highest] = expr::scalar::limits_of(tensor.dtype);
    const double steps = std::isnan(x) ? 0 : std::nearbyint(x / tensor.scale);
    return std::clamp(steps + tensor.zero_point, static_cast<double>(lowest),
                      static_cast<double>(highest));
  }
  if (std::isnan(x)) return 1e12;
  const auto [fraction_bits, bias] = format_of(tensor.dtype);
  const double magnitude = std::min(std::abs(x), std::ldexp(1, bias + 1));
  const int exponent = std::max(std::ilogb(magnitude), 1 - bias);
  const double steps = std::nearbyint(std::ldexp(magnitude, fraction_bits - exponent));
  return std::copysign(std::ldexp(exponent + bias - 1, fraction_bits) + steps, x);
}

std::vector<int64_t> offsets_of(const kernels::Description& tensor) {
  const Shape strides = tensor.strides.empty() ? dense_strides(tensor.shape) : tensor.strides;
  const auto bytes = static_cast<int64_t>(size_of(tensor.dtype));
  std::vector<int64_t> offsets{0};
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    std::vector<int64_t> longer;
    for (const int64_t offset : offsets) {
      for (int64_t i = 0; i < tensor.shape[axis]; ++i) {
        longer.push_back(offset + i * strides[axis] * bytes);
      }
    }
    offsets = std::move(longer);
  }
  return offsets;
}

}  // namespace tenon::test
