#include <numbers>

#include "ops/registry.h"
#include "tenon/op/pointwise.h"

namespace tenon::ops {
namespace {

Traced cosh(const Traced& x) {
  // Halved before exp, which would overflow while the result is still finite.
  const Traced half = exp(abs(x) * 0.5);
  return half * 0.5 * half + 0.5 / half / half;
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

Traced atan(const Traced& x) {
  const Traced size = abs(x);
  const Traced slope = min(size, 1 / size);
  // The guess is within 0.005. Each step adds the tangent of what is missing, which cubes the
  // error.
  Traced angle = slope / (slope * slope * 0.28 + 1);
  for (int step = 0; step < (x.dtype() == DType::f64 ? 2 : 1); ++step) {
    angle = angle + (slope * cos(angle) - sin(angle)) / (slope * sin(angle) + cos(angle));
  }
  angle = where(size > 1, std::numbers::pi / 2 - angle, angle);
  return where(x == 0, x, where(x < 0, -angle, angle));
}

Traced asin(const Traced& x) {
  return atan(x / sqrt((1 - x) * (1 + x)));
}

Traced acos(const Traced& x) {
  return atan(sqrt((1 - x) / (1 + x))) * 2;
}

/// In single precision at least, as squares soon overflow 16 bits and their roundings add up.
auto widened(Traced (*function)(const Traced&)) {
  return [function](const Context& node) {
    const auto formula = [&](auto x) {
      return cast(function(cast(x, working_type(x.dtype()))), x.dtype());
    };
    return map(formula, node.input(0));
  };
}

TENON_POINTWISE(kOnnx, "Sqrt", [](auto x) { return sqrt(x); });
TENON_POINTWISE(kOnnx, "Exp", [](auto x) { return exp(x); });
TENON_POINTWISE(kOnnx, "Log", [](auto x) { return log(x); });
TENON_POINTWISE(kOnnx, "Erf", [](auto x) { return erf(x); });
TENON_POINTWISE(kOnnx, "Sin", [](auto x) { return sin(x); });
TENON_POINTWISE(kOnnx, "Cos", [](auto x) { return cos(x); });
TENON_POINTWISE(kOnnx, "Tan", [](auto x) { return sin(x) / cos(x); });
TENON_POINTWISE(kOnnx, "Tanh", [](auto x) { return tanh(x); });
TENON_OPERATOR(kOnnx, "Cosh", 1, widened(cosh));
TENON_OPERATOR(kOnnx, "Sinh", 1, widened([](const Traced& x) { return tanh(x) * cosh(x); }));
TENON_OPERATOR(kOnnx, "Asinh", 1, widened(asinh));
TENON_OPERATOR(kOnnx, "Acosh", 1, widened(acosh));
TENON_OPERATOR(kOnnx, "Atanh", 1,
               widened([](const Traced& x) { return (log1p(x) - log1p(-x)) * 0.5; }));
TENON_OPERATOR(kOnnx, "Asin", 7, widened(asin));
TENON_OPERATOR(kOnnx, "Acos", 7, widened(acos));
TENON_OPERATOR(kOnnx, "Atan", 7, widened(atan));
TENON_OPERATOR(kOnnx, "Log1p", 29, widened(log1p));
TENON_OPERATOR(kOnnx, "Expm1", 29, widened(expm1));

}  // namespace
}  // namespace tenon::ops
