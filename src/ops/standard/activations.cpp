#include <numbers>

#include "ops/registry.h"
#include "tenon/op/activations.h"
#include "tenon/op/pointwise.h"

namespace tenon::ops {
namespace {

using op::Attributes;
using op::Traced;

Traced gelu(const Traced& x, const Attributes& given) {
  using std::numbers::inv_sqrtpi;
  using std::numbers::sqrt2;
  if (!given.choice<bool>("approximate", {{"none", false}, {"tanh", true}})) return gelu(x);
  // (1 + tanh(u)) / 2, without the cancellation for negative u.
  return x * sigmoid((x + x * x * x * 0.044715) * (2 * sqrt2 * inv_sqrtpi));
}

/// For formulas that add or subtract 1 beside a small number, of which 16 bits would keep little.
template <class Function>
auto in_working_type(Function function) {
  return [function](const Traced& x, const Attributes& given) {
    return cast(function(cast(x, working_type(x.dtype())), given), x.dtype());
  };
}

Traced elu(const Traced& x, const Attributes& given) {
  return math::elu(x, given.real("alpha", 1));
}

Traced selu(const Traced& x, const Attributes& given) {
  return math::elu(x, given.real("alpha", 1.67326319F)) * given.real("gamma", 1.05070102F);
}

Traced celu(const Traced& x, const Attributes& given) {
  const float alpha = given.real("alpha", 1);
  return max(x, 0) + min((exp(x / alpha) - 1) * alpha, 0);
}

Traced softplus(const Traced& x, const Attributes& /*given*/) {
  return math::softplus(x);
}

Traced mish(const Traced& x, const Attributes& /*given*/) {
  return x * tanh(math::softplus(x));
}

TENON_POINTWISE(kOnnx, "Relu", math::relu);
TENON_POINTWISE(kOnnx, "Sigmoid", [](auto x) { return sigmoid(x); });
TENON_POINTWISE(kOnnx, "HardSwish", math::hard_swish);
TENON_POINTWISE(kOnnx, "Softplus", in_working_type(softplus));
TENON_POINTWISE(kOnnx, "Softsign", [](auto x) { return x / (1 + abs(x)); });
TENON_POINTWISE(kOnnx, "Mish", in_working_type(mish));
TENON_POINTWISE(kOnnx, "Gelu", gelu);
TENON_POINTWISE(kOnnx, "PRelu", math::leaky_relu);

TENON_POINTWISE(kOnnx, "HardSigmoid", [](auto x, const Attributes& given) {
  return hard_sigmoid(x, given.real("alpha", 0.2F), given.real("beta", 0.5F));
});
TENON_POINTWISE(kOnnx, "LeakyRelu", [](auto x, const Attributes& given) {
  return leaky_relu(x, given.real("alpha", 0.01F));
});
TENON_POINTWISE(kOnnx, "ThresholdedRelu", [](auto x, const Attributes& given) {
  return where(x > given.real("alpha", 1), x, 0);
});
TENON_POINTWISE(kOnnx, "Swish",
                [](auto x, const Attributes& given) { return swish(x, given.real("alpha", 1)); });
TENON_POINTWISE(kOnnx, "Elu", in_working_type(elu));
TENON_POINTWISE(kOnnx, "Selu", in_working_type(selu));
TENON_POINTWISE(kOnnx, "Celu", in_working_type(celu));

Array clip(const Context& node) {
  Arrays inputs{node.input(0)};
  const DType dtype = inputs[0].dtype();
  const std::optional<Array> low = node.optional_scalar("min", 1, dtype);
  const std::optional<Array> high = node.optional_scalar("max", 2, dtype);
  if (low) inputs.push_back(*low);
  if (high) inputs.push_back(*high);
  return map_all(
      [&](std::span<const expr::Traced> x) {
        const expr::Traced raised = low ? max(x[0], x[1]) : x[0];
        return high ? min(raised, x.back()) : raised;
      },
      inputs);
}

/// The gate goes through another operator, which takes this one's attributes.
auto gated(std::string_view activation) {
  return [activation](const Context& node) {
    const DType dtype = node.input(0).dtype();
    const Array gate =
        node.call(activation, {cast(node.input(0), working_type(dtype))}, node.entries());
    return map([&](auto a, auto b) { return cast(a * cast(b, a.dtype()), dtype); }, gate,
               node.input(1));
  };
}

TENON_OPERATOR(kOnnx, "Clip", 6, clip);
TENON_OPERATOR(kOnnx, "SwiGLU", 28, gated("Swish"));
TENON_OPERATOR(kOnnx, "GeGLU", 29, gated("Gelu"));

}  // namespace
}  // namespace tenon::ops
