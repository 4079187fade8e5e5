// Activations, and layers with one.

#include <algorithm>

#include "ops/microsoft/domain.h"
#include "ops/registry.h"
#include "ops/standard/dots.h"

namespace tenon::ops {
namespace {

auto gelu_of_sum(const char* approximation) {
  return [approximation](const Context& node) {
    return node.call("Gelu", {plus_input(node, node.input(0), 1)},
                     {{"approximate", approximation}});
  };
}

Array bias_split_gelu(const Context& node) {
  const Array x = plus_input(node, node.input(0), 1);
  require_rank(x, 1, "the input");
  const int last = x.rank() - 1;
  const Dim half = floor_divide(x.dim(last), 2);
  return node.call("Mul",
                   {slice(x, last, {0, half}), node.call("Gelu", {slice(x, last, {half, half})})});
}

/// `parameters` are the activation's alpha and beta, or its least and greatest value.
Array activated(const Context& node, Array x, const Reals& parameters) {
  if (!node.has("activation")) return x;
  const std::string name = node.text("activation");
  const Texts known{"Clip",    "Elu",      "HardSigmoid", "HardSwish", "LeakyRelu",      "Relu",
                    "Sigmoid", "Softplus", "Softsign",    "Tanh",      "ThresholdedRelu"};
  if (!std::ranges::contains(known, name)) unsupported("Tenon has no fused activation {:?}", name);
  const Texts keys = name == "Clip" ? Texts{"min", "max"} : Texts{"alpha", "beta"};
  Attributes::Entries entries;
  for (size_t i = 0; i < std::min(keys.size(), parameters.size()); ++i)
    entries[keys[i]] = parameters[i];
  return node.call(name, {x}, std::move(entries));
}

Array fused_conv(const Context& node) {
  const Array y = convolve(node, {node.input(0)}, {node.input(1)}, node.optional_input(2));
  return activated(node, plus_input(node, y, 3),
                   node.has("activation_params") ? node.reals("activation_params") : Reals());
}

Array fused_gemm(const Context& node) {
  Reals parameters;
  for (const char* name : {"activation_alpha", "activation_beta"}) {
    if (!node.has(name)) break;
    parameters.push_back(node.real(name));
  }
  return activated(node, node.call("Gemm", node.inputs(), node.entries()), parameters);
}

Array fused_matmul(const Context& node) {
  const auto operand = [&](int index, std::string_view letter) {
    Array x = node.input(index);
    const int last = x.rank() - 1;
    if (last < 1) return x;
    if (node.flag(fmt::format("transBatch{}", letter))) x = move_axis(x, 0, last - 1);
    return node.flag(fmt::format("trans{}", letter)) ? move_axis(x, last, last - 1) : x;
  };
  const Array y = matmul({operand(0, "A")}, {operand(1, "B")});
  const float alpha = node.real("alpha", 1);
  return alpha == 1 ? y : map([&](auto x) { return x * alpha; }, y);
}

/// The weights are expanded to floats at load.
Array matmul_n_bits(const Context& node) {
  Builder& builder = node.builder();
  const Array x = node.input(0);
  const int64_t bits = node.integer("bits", 4);
  const int64_t block = node.integer("block_size");
  if ((bits != 2 && bits != 4 && bits != 8) || block < 1) {
    unsupported("Tenon has no blocks of {} weights of {} bits", block, bits);
  }
  if (node.has_input(4)) unsupported("Tenon's MatMulNBits has no 'g_idx'");
  const Dim columns = node.integer("N");
  const Dim blocks = ceil_divide(node.integer("K"), block);
  const DType dtype = working_type(x.dtype());
  // As [columns, blocks, each].
  const auto codes = [&](Array bytes, int64_t each) {
    const auto code = [&](auto byte, auto place) {
      const Traced shifted =
          Traced::apply(expr::Op::shift_right, std::array<Traced, 2>{byte, place * bits});
      return shifted & ((1 << bits) - 1);
    };
    const Array all = map(code, reshape(bytes, {columns, ceil_divide(blocks * each * bits, 8), 1}),
                          cast(iota(builder, 8 / bits), DType::u8));
    return reshape(slice(flatten(all, 1), 1, {0, blocks * each}), {columns, blocks, each});
  };
  Array zeros =
      node.optional_input(3).value_or(scalar(builder, dtype, static_cast<double>(1 << (bits - 1))));
  if (node.has_input(3))
    zeros = is_float(zeros.dtype()) ? reshape(zeros, {columns, blocks, 1}) : codes(zeros, 1);
  const auto real = [&](auto code, auto zero, auto scale) {
    return cast((cast(code, dtype) - cast(zero, dtype)) * cast(scale, dtype), x.dtype());
  };
  const Array weights =
      map(real, codes(node.input(1), block), zeros, reshape(node.input(2), {columns, blocks, 1}));
  return plus_input(
      node, matmul({x}, {transpose(slice(flatten(weights, 1), 1, {0, node.integer("K")}), {1, 0})}),
      5);
}

TENON_OPERATOR(kMicrosoft, "Gelu", 1, gelu_of_sum("none"));
TENON_OPERATOR(kMicrosoft, "BiasGelu", 1, gelu_of_sum("none"));
TENON_OPERATOR(kMicrosoft, "FastGelu", 1, gelu_of_sum("tanh"));
TENON_OPERATOR(kMicrosoft, "QuickGelu", 1, [](const Context& node) {
  return node.call("Swish", {node.input(0)}, {{"alpha", node.real("alpha", 1.702F)}});
});
TENON_OPERATOR(kMicrosoft, "BiasSplitGelu", 1, bias_split_gelu);
TENON_OPERATOR(kMicrosoft, "BiasAdd", 1,
               [](const Context& node) { return node.call("Sum", node.inputs()); });
TENON_OPERATOR(kMicrosoft, "FusedConv", 1, fused_conv);
TENON_OPERATOR(kMicrosoft, "FusedGemm", 1, fused_gemm);
TENON_OPERATOR(kMicrosoft, "FusedMatMul", 1, fused_matmul);
TENON_OPERATOR(kMicrosoft, "MatMulNBits", 1, matmul_n_bits);

}  // namespace
}  // namespace tenon::ops
