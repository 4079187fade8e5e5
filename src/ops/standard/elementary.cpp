#include <numbers>

#include "ops/registry.h"
#include "tenon/op/pointwise.h"

namespace tenon::ops {
namespace {

using op::Traced;

Traced cosh(const Traced& x) {
  // Halved before exp, which would overflow while the result is still finite.
  const Traced half = exp(abs(x) * 0.5);
  return half * 0.5 * half + 0.5 / half / half;
}

/// log(1 + x), accurate near 0: the ratio cancels the rounding of the sum.
Traced log1p(const Traced& x) {
  const Traced sum = x + 1;
  return where(sum == 1, x, where(x > 1, log(sum), log(sum) * (x / (sum - 1))));
}

/// Above this, x * x +- 1 is x * x in every type, and might overflow.
constexpr double kHuge = 1e9;

Traced asinh(const Traced& x) {
  const Traced size = abs(x);
  const Traced result = where(size > kHuge, log(size) + std::numbers::ln2,
                              log1p(size + size * size / (1 + sqrt(size * size + 1))));
  return where(x < 0, -result, result);
}

Traced acosh(const Traced& x) {
  return where(x > kHuge, log(x) + std::numbers::ln2, log1p(x - 1 + sqrt(x - 1) * sqrt(x + 1)));
}

/// In single precision at least, as squares soon overflow 16 bits.
Traced widened(Traced (*function)(const Traced&), const Traced& x) {
  return cast(function(cast(x, working_type(x.dtype()))), x.dtype());
}

TENON_POINTWISE(kOnnx, "Sqrt", [](auto x) { return sqrt(x); });
TENON_POINTWISE(kOnnx, "Exp", [](auto x) { return exp(x); });
TENON_POINTWISE(kOnnx, "Log", [](auto x) { return log(x); });
TENON_POINTWISE(kOnnx, "Erf", [](auto x) { return erf(x); });
TENON_POINTWISE(kOnnx, "Sin", [](auto x) { return sin(x); });
TENON_POINTWISE(kOnnx, "Cos", [](auto x) { return cos(x); });
TENON_POINTWISE(kOnnx, "Tan", [](auto x) { return sin(x) / cos(x); });
TENON_POINTWISE(kOnnx, "Tanh", [](auto x) { return tanh(x); });
TENON_POINTWISE(kOnnx, "Cosh", cosh);
TENON_POINTWISE(kOnnx, "Sinh", [](auto x) { return tanh(x) * cosh(x); });
TENON_POINTWISE(kOnnx, "Asinh", [](auto x) { return widened(asinh, x); });
TENON_POINTWISE(kOnnx, "Acosh", [](auto x) { return widened(acosh, x); });
TENON_POINTWISE(kOnnx, "Atanh", [](auto x) { return (log1p(x) - log1p(-x)) * 0.5; });

}  // namespace
}  // namespace tenon::ops
