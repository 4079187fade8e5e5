#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/registry.h"
#include "tenon/op/pointwise.h"

namespace tenon::ops {
namespace {

TENON_POINTWISE(kOnnx, "Add", [](auto a, auto b) { return a + b; });
TENON_POINTWISE(kOnnx, "Sub", [](auto a, auto b) { return a - b; });
TENON_POINTWISE(kOnnx, "Mul", [](auto a, auto b) { return a * b; });
TENON_POINTWISE(kOnnx, "Div", [](auto a, auto b) { return a / b; });
TENON_POINTWISE(kOnnx, "Neg", [](auto x) { return -x; });
TENON_POINTWISE(kOnnx, "Abs", [](auto x) { return abs(x); });
TENON_POINTWISE(kOnnx, "Floor", [](auto x) { return floor(x); });
TENON_POINTWISE(kOnnx, "Ceil", [](auto x) { return ceil(x); });
TENON_POINTWISE(kOnnx, "Round", [](auto x) { return round(x); });
TENON_POINTWISE(kOnnx, "Reciprocal", [](auto x) { return 1 / x; });
TENON_POINTWISE(kOnnx, "Sign", [](auto x) {
  const auto size = where((x > 0) | (x < 0), 1, x);
  return where(x < 0, -size, size);
});

TENON_POINTWISE(kOnnx, "Mod", [](auto a, auto b, const op::Attributes& given) {
  auto rest = remainder(a, b);
  const auto floored = where((rest != 0) & ((rest < 0) ^ (b < 0)), rest + b, rest);
  if (given.flag("fmod")) return rest;
  // Even a zero takes the sign of the divisor.
  return is_float(a.dtype()) ? where(b < 0, -abs(floored), abs(floored)) : floored;
});

Traced power(const Traced& base, const Traced& exponent) {
  const DType working =
      is_float(exponent.dtype()) && !is_float(base.dtype()) ? DType::f64 : base.dtype();
  return cast(pow(cast(base, working), cast(exponent, working)), base.dtype());
}

Array lower_pow(const Context& node) {
  const Array exponent = node.input(1);
  const Array base = with_rank(node.input(0), exponent.rank());
  const auto known = exponent.size() == 1 ? constant_reals(exponent) : std::nullopt;
  if (known) {
    const double value = known->front();
    if (value == 1) return base;
    if (value == 2) return map([](auto x) { return x * x; }, base);
    if (value == 3) return map([](auto x) { return x * x * x; }, base);
    if (value == 0.5 && is_float(base.dtype())) return map([](auto x) { return sqrt(x); }, base);
  }
  return map(power, base, exponent);
}

TENON_OPERATOR(kOnnx, "Pow", 7, lower_pow);

/// One map for each sum, which the passes merge into expressions of a bounded length.
Array sum_all(const Context& node) {
  return *std::ranges::fold_left_first(node.inputs(), std::plus());
}

TENON_OPERATOR(kOnnx, "Sum", 6, sum_all);
TENON_OPERATOR(kOnnx, "Mean", 6, [](const Context& node) {
  return map([&](auto total) { return total / node.input_count(); }, sum_all(node));
});

/// ONNX's Min and Max pass on a NaN from any input, the primitives only from the first.
Array extreme(const Context& node, Traced (*pick)(const Traced&, const Traced&)) {
  const auto never_nan = [](Array x) {
    if (!is_float(x.dtype())) return true;
    const auto values = constant_reals(x);
    return values && std::ranges::none_of(*values, [](double value) { return std::isnan(value); });
  };
  const auto pick_from_two = [&](Array a, Array b) {
    if (never_nan(b)) return map(pick, a, b);
    if (never_nan(a)) return map(pick, b, a);
    return map([&](auto x, auto y) { return where(is_nan(y), y, pick(x, y)); }, a, b);
  };
  const Arrays inputs = node.inputs();
  return std::accumulate(inputs.begin() + 1, inputs.end(), inputs[0], pick_from_two);
}

TENON_OPERATOR(kOnnx, "Min", 6, [](const Context& node) { return extreme(node, expr::min); });
TENON_OPERATOR(kOnnx, "Max", 6, [](const Context& node) { return extreme(node, expr::max); });

}  // namespace
}  // namespace tenon::ops
