#include "base/fail.h"
#include "tenon/kernels.h"
#include "tenon/op/activations.h"
#include "tenon/op/pointwise.h"

namespace tenon::kernels {
namespace {

using math::Traced;

struct Formula {
  Traced (*function)(const Traced& x, double a, double b);
  /// The defaults of the parameters that it has.
  std::optional<double> a;
  std::optional<double> b;
};

// NOLINTNEXTLINE(bugprone-macro-parentheses): `value` is a whole expression.
#define TENON_FORMULA(value) \
  [](const Traced& x, [[maybe_unused]] double a, [[maybe_unused]] double b) { return value; }

Formula formula_of(Builtin builtin) {
  switch (builtin) {
    case Builtin::logistic: return {TENON_FORMULA(sigmoid(x))};
    case Builtin::tanh: return {TENON_FORMULA(tanh(x * b) * a), 1, 1};
    case Builtin::relu: return {TENON_FORMULA(relu(x))};
    case Builtin::bounded_relu: return {TENON_FORMULA(clamp(x, 0, a)), 6};
    case Builtin::lower_upper_bounded_relu: return {TENON_FORMULA(clamp(x, b, a)), 1, -1};
    case Builtin::leaky_relu: return {TENON_FORMULA(leaky_relu(x, a)), 0.01};
    case Builtin::hard_swish: return {TENON_FORMULA(hard_swish(x))};
    case Builtin::gelu: return {TENON_FORMULA(gelu(x))};
    case Builtin::soft_relu: return {TENON_FORMULA(softplus(x))};
    case Builtin::elu: return {TENON_FORMULA(elu(x, a)), 1};
    case Builtin::swish: return {TENON_FORMULA(swish(x, a)), 1};
    case Builtin::abs: return {TENON_FORMULA(abs(x))};
    case Builtin::square: return {TENON_FORMULA(x * x)};
    case Builtin::sqrt: return {TENON_FORMULA(sqrt(x))};
    case Builtin::identity: return {TENON_FORMULA(x)};
    case Builtin::linear: return {TENON_FORMULA(x * a + b), 1, 0};
  }
  invalid("there is no built-in activation number {}", static_cast<int>(builtin));
}

#undef TENON_FORMULA

double parameter(char name, std::optional<double> given, std::optional<double> fallback) {
  if (given && !fallback) invalid("this activation has no parameter '{}'", name);
  return given.value_or(fallback.value_or(0));
}

}  // namespace

Function::Function(Builtin builtin, std::optional<double> a, std::optional<double> b) {
  const Formula formula = formula_of(builtin);
  definition = op::pointwise(
      [function = formula.function, a = parameter('a', a, formula.a),
       b = parameter('b', b, formula.b)](const Traced& x) { return function(x, a, b); });
}

}  // namespace tenon::kernels
