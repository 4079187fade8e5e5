#include "ops/quantized/rewrites.h"
#include "ops/quantized/wiring.h"

namespace tenon::ops {
namespace {

constexpr std::string_view kMicrosoft = "com.microsoft";

/// Where a quantised operator has its inputs. An operand is followed by its scale and zero point.
struct Form {
  std::string float_type;
  std::vector<size_t> operands;
  /// Of the result's scale, which its zero point follows.
  size_t result;
  /// In int32, with the product of the operands' scales.
  std::optional<size_t> bias;
  /// Along which the second operand may have several scales.
  int64_t weight_axis = 0;
};

std::optional<Form> microsoft_form(const Call& call) {
  const std::string& type = call.op.type;
  if (type == "QGemm") return Form{"Gemm", {0, 3}, 7, 6, call.attributes.flag("transB") ? 0 : 1};
  if (!type.starts_with("QLinear") || call.attributes.flag("channels_last")) return std::nullopt;

  const std::string plain = type.substr(std::string_view("QLinear").size());
  if (plain == "Add" || plain == "Mul") return Form{plain, {0, 3}, 6};
  if (plain == "Concat") {
    Form form{plain, {}, 0};
    for (size_t index = 2; index < call.inputs.size(); index += 3) form.operands.push_back(index);
    return form;
  }
  for (const auto* unary :
       {"AveragePool", "GlobalAveragePool", "LeakyRelu", "Sigmoid", "Softmax"}) {
    if (plain == unary) return Form{plain, {0}, 3};
  }
  return std::nullopt;
}

std::optional<Form> form_of(const Call& call, const NodePatterns& pinned) {
  if (call.outputs.size() != 1) return std::nullopt;
  if (call.op.domain == kMicrosoft) return microsoft_form(call);
  if (is_call_to(call, "QLinearConv") && pinned.matches(call.name))
    return Form{"Conv", {0, 3}, 6, 8};
  if (is_call_to(call, "QLinearMatMul") && pinned.matches(call.name)) {
    return Form{"MatMul", {0, 3}, 6, std::nullopt, -1};
  }
  return std::nullopt;
}

void spell_out(const Call& call, const Form& form, std::vector<Call>& calls) {
  const auto add = [&](std::string type, std::vector<std::string> inputs,
                       Attributes::Entries attributes = {}) {
    std::string output = fmt::format("{} (part {})", call.outputs[0], calls.size());
    calls.push_back({call.name,
                     {"", std::move(type)},
                     "",
                     std::move(inputs),
                     {output},
                     Attributes(std::move(attributes))});
    return output;
  };
  const auto at = [&](size_t index) { return input_of(call, index); };

  std::vector<std::string> operands;
  operands.reserve(form.operands.size() + 1);
  for (const size_t index : form.operands) {
    operands.push_back(add("DequantizeLinear", {at(index), at(index + 1), at(index + 2)},
                           {{"axis", form.weight_axis}}));
  }
  if (form.bias && !at(*form.bias).empty()) {
    const std::string scale = add("Mul", {at(form.operands[0] + 1), at(form.operands[1] + 1)});
    operands.push_back(add("DequantizeLinear", {at(*form.bias), scale}, {{"axis", int64_t{-1}}}));
  }
  Attributes::Entries attributes = call.attributes.entries();
  if (form.float_type == "Gemm") attributes["beta"] = call.attributes.real("alpha", 1);
  const std::string result = add(form.float_type, std::move(operands), std::move(attributes));
  if (!at(form.result).empty()) {
    // Without a zero point, the result is stored as the first operand is.
    std::string zero = at(form.result + 1);
    if (zero.empty()) zero = add("Sub", {at(form.operands[0] + 2), at(form.operands[0] + 2)});
    add("QuantizeLinear", {result, at(form.result), zero});
  }
  calls.back().outputs = call.outputs;
}

}  // namespace

void spell_out_quantized_operators(Model& model, const NodePatterns& pinned) {
  std::vector<Call> calls;
  for (Call& call : model.body.calls) {
    const bool is_users =
        model.function_for(call) != nullptr ||
        model.operators.find(call.op.domain, call.op.type, version_for(call, model.opsets));
    const std::optional<Form> form = is_users ? std::nullopt : form_of(call, pinned);
    if (form && !form->operands.empty()) {
      spell_out(call, *form, calls);
      continue;
    }
    // These two differ from the standard's only in having had 16-bit types earlier.
    if (!is_users && call.op.domain == kMicrosoft &&
        (call.op.type == "QuantizeLinear" || call.op.type == "DequantizeLinear")) {
      call.op.domain = kOnnx;
    }
    calls.push_back(std::move(call));
  }
  model.body.calls = std::move(calls);
}

}  // namespace tenon::ops
