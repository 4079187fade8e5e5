#include <limits>

#include "ops/registry.h"
#include "tenon/op/pointwise.h"

namespace tenon::ops {
namespace {

using op::Attributes;

TENON_POINTWISE(kOnnx, "Equal", [](auto a, auto b) { return a == b; });
TENON_POINTWISE(kOnnx, "Less", [](auto a, auto b) { return a < b; });
TENON_POINTWISE(kOnnx, "LessOrEqual", [](auto a, auto b) { return a <= b; });
TENON_POINTWISE(kOnnx, "Greater", [](auto a, auto b) { return a > b; });
TENON_POINTWISE(kOnnx, "GreaterOrEqual", [](auto a, auto b) { return a >= b; });
TENON_POINTWISE(kOnnx, "Where", [](auto test, auto yes, auto no) { return where(test, yes, no); });

TENON_POINTWISE(kOnnx, "IsNaN", [](auto x) { return x != x; });  // NOLINT(misc-redundant-*)
TENON_POINTWISE(kOnnx, "IsInf", [](auto x, const Attributes& given) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  return ((x == kInfinity) & given.flag("detect_positive", true)) |
         ((x == -kInfinity) & given.flag("detect_negative", true));
});

TENON_POINTWISE(kOnnx, "Not", [](auto x) { return !x; });
TENON_POINTWISE(kOnnx, "And", [](auto a, auto b) { return a & b; });
TENON_POINTWISE(kOnnx, "Or", [](auto a, auto b) { return a | b; });
TENON_POINTWISE(kOnnx, "Xor", [](auto a, auto b) { return a ^ b; });

TENON_POINTWISE(kOnnx, "BitwiseNot", [](auto x) { return !x; });
TENON_POINTWISE(kOnnx, "BitwiseAnd", [](auto a, auto b) { return a & b; });
TENON_POINTWISE(kOnnx, "BitwiseOr", [](auto a, auto b) { return a | b; });
TENON_POINTWISE(kOnnx, "BitwiseXor", [](auto a, auto b) { return a ^ b; });
TENON_POINTWISE(kOnnx, "BitShift", [](auto x, auto count, const Attributes& given) {
  if (!given.has("direction")) invalid("the attribute 'direction' is missing");
  return given.choice<bool>("direction", {{"LEFT", true}, {"RIGHT", false}}) ? x << count
                                                                             : x >> count;
});

}  // namespace
}  // namespace tenon::ops
