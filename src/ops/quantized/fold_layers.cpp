#include "ops/quantized/rewrites.h"
#include "ops/quantized/wiring.h"

namespace tenon::ops {
namespace {

bool is_layer(const Call& call) {
  if (call.inputs.size() < 2 || call.inputs.size() > 3) return false;
  if (is_call_to(call, "Gemm")) {
    const Attributes& gemm = call.attributes;
    return !gemm.flag("transA") && gemm.real("alpha", 1) == 1 && gemm.real("beta", 1) == 1;
  }
  return is_call_to(call, "Conv") || (is_call_to(call, "MatMul") && call.inputs.size() == 2);
}

bool has_plain_parameters(const Call& dequantize) {
  return dequantize.attributes.integer("block_size", 0) == 0 &&
         dequantize.attributes.integer("output_dtype", 0) == 0;
}

}  // namespace

void fold_dequantized_layers(Model& model) {
  std::vector<Call>& calls = model.body.calls;
  const Wiring wiring(model.body);
  const auto is_replaced = [&](const Call& call) {
    return model.operators.find(kOnnx, call.op.type, version_for(call, model.opsets)) != nullptr;
  };
  const auto dequantize_of = [&](const std::string& name) -> const Call* {
    const std::optional<size_t> position = wiring.producer(name);
    if (!position) return nullptr;
    const Call& call = calls[*position];
    return is_dequantize(call) && has_plain_parameters(call) && !is_replaced(call) ? &call
                                                                                   : nullptr;
  };

  for (Call& call : calls) {
    if (!is_layer(call) || is_replaced(call)) continue;
    const std::array operands{dequantize_of(call.inputs[0]), dequantize_of(call.inputs[1])};
    if (operands[0] == nullptr || operands[1] == nullptr) continue;

    std::vector<std::string> inputs;
    Attributes::Entries attributes = call.attributes.entries();
    for (size_t side = 0; side < operands.size(); ++side) {
      for (const size_t index : {0, 1, 2}) inputs.push_back(input_of(*operands[side], index));
      attributes[fmt::format("axis{}", side)] = operands[side]->attributes.integer("axis", 1);
    }
    inputs.push_back(input_of(call, 2));
    call.op.domain = kIntegerDomain;
    call.inputs = std::move(inputs);
    call.attributes = Attributes(std::move(attributes));
  }
}

}  // namespace tenon::ops
