#include <limits>

#include "ops/registry.h"

namespace tenon::ops {
namespace {

TENON_POINTWISE(kOnnx, "Equal", [](auto a, auto b) { return a == b; });
TENON_POINTWISE(kOnnx, "Less", [](auto a, auto b) { return a < b; });
TENON_POINTWISE(kOnnx, "LessOrEqual", [](auto a, auto b) { return a <= b; });
TENON_POINTWISE(kOnnx, "Greater", [](auto a, auto b) { return a > b; });
TENON_POINTWISE(kOnnx, "GreaterOrEqual", [](auto a, auto b) { return a >= b; });
TENON_POINTWISE(kOnnx, "Where", [](auto test, auto yes, auto no) { return where(test, yes, no); });

TENON_POINTWISE(kOnnx, "IsNaN", is_nan);
TENON_POINTWISE(kOnnx, "IsInf", [](auto x, const Attributes& given) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  return ((x == kInfinity) & given.flag("detect_positive", true)) |
         ((x == -kInfinity) & given.flag("detect_negative", true));
});

TENON_POINTWISE(kOnnx, "Not", [](auto x) { return !x; });
TENON_POINTWISE(kOnnx, "And", [](auto a, auto b) { return a & b; });
TENON_POINTWISE(kOnnx, "Or", [](auto a, auto b) { return a | b; });
TENON_POINTWISE(kOnnx, "Xor", [](auto a, auto b) { return a ^ b; });

TENON_POINTWISE(kOnnx, "BitwiseNot",
                [](auto x) { return Traced::apply(expr::Op::bit_not, {&x, 1}); });
TENON_POINTWISE(kOnnx, "BitwiseAnd", [](auto a, auto b) { return a & b; });
TENON_POINTWISE(kOnnx, "BitwiseOr", [](auto a, auto b) { return a | b; });
TENON_POINTWISE(kOnnx, "BitwiseXor", [](auto a, auto b) { return a ^ b; });
TENON_POINTWISE(kOnnx, "BitShift", [](auto x, auto count, const Attributes& given) {
  using expr::Op;
  if (!given.has("direction")) invalid("the attribute 'direction' is missing");
  const Op shift =
      given.choice<Op>("direction", {{"LEFT", Op::shift_left}, {"RIGHT", Op::shift_right}});
  return Traced::apply(shift, std::vector{x, count});
});

}  // namespace
}  // namespace tenon::ops
