#include "precision/qdq.h"

#include <set>

#include "ops/quantized/wiring.h"

namespace tenon::precision {
namespace {

class Inserter {
 public:
  Inserter(const ops::Body& body, std::span<const Calibrated* const> layers)
      : old_(body), wiring_(body), constants_(body.constants.begin(), body.constants.end()) {
    for (const Calibrated* each : layers) {
      layers_.emplace(each->layer->call, each);
      steps_.emplace(each->layer->input, each->input);
    }
  }

  ops::Body run() && {
    body_.inputs = old_.inputs;
    body_.outputs = old_.outputs;
    for (size_t position = 0; position < old_.calls.size(); ++position) {
      ops::Call call = old_.calls[position];
      for (std::string& input : call.inputs) {
        const bool is_layer_input = layers_.contains(position) && &input == call.inputs.data();
        if (is_layer_input || is_only_bytes(input)) input = dequantized(input);
      }
      if (layers_.contains(position)) {
        add_layer(std::move(call), *layers_.at(position));
      } else {
        body_.calls.push_back(std::move(call));
      }
    }
    const ops::Wiring wiring(body_);
    for (const auto& [name, tensor] : old_.constants) {
      if (!wiring.readers(name).empty() || wiring.escapes(name)) constant(name, tensor);
    }
    return std::move(body_);
  }

 private:
  /// Whether all readers take the tensor rounded, so that its floats need not be stored. Skip
  /// connections do, but no layer that stays in float32.
  bool is_only_bytes(const std::string& name) const {
    static const std::set<std::string_view> kSkipping{"Add", "Concat", "MaxPool", "Resize",
                                                      "Slice"};
    return steps_.contains(name) && !wiring_.escapes(name) &&
           std::ranges::all_of(wiring_.readers(name), [&](size_t reader) {
             return layers_.contains(reader) || kSkipping.contains(old_.calls[reader].op.type);
           });
  }

  std::string constant(std::string name, Tensor tensor) {
    return body_.constants.emplace_back(std::move(name), std::move(tensor)).first;
  }

  std::string emit(std::string type, const std::string& output, std::vector<std::string> inputs,
                   ops::Attributes::Entries attributes = {}) {
    body_.calls.push_back({output,
                           {"", std::move(type)},
                           "",
                           std::move(inputs),
                           {output},
                           ops::Attributes(std::move(attributes))});
    return output;
  }

  std::string dequantized(const std::string& name) {
    std::string result = name + "/dequantized";
    if (!quantized_.insert(name).second) return result;
    const Steps steps = steps_.at(name);
    const std::string scale = constant(name + "/scale", Tensor::from<float>({}, {steps.scale}));
    const std::string zero =
        constant(name + "/zero_point", Tensor::from<uint8_t>({}, {steps.zero_point}));
    const std::string stored = emit("QuantizeLinear", name + "/quantized", {name, scale, zero});
    return emit("DequantizeLinear", result, {stored, scale, zero});
  }

  void add_layer(ops::Call call, const Calibrated& calibrated) {
    const std::string stem = call.outputs[0];
    const auto& [weights, scales, lost] = calibrated.weights;
    const Tensor zeros = Tensor::from(scales.shape(), std::vector<int8_t>(scales.size()));
    call.inputs[1] = emit(
        "DequantizeLinear", stem + "/weights",
        {constant(stem + "/weights/quantized", weights), constant(stem + "/weights/scale", scales),
         constant(stem + "/weights/zero_point", zeros)},
        {{"axis", calibrated.layer->output_axis()}});

    // The bias makes up for the shift in the mean that rounding the weights causes.
    std::vector<float> bias = lost;
    const auto own = constants_.find(ops::input_of(call, 2));
    if (own != constants_.end()) {
      std::ranges::transform(bias, own->second.values<float>(), bias.begin(), std::plus());
    }
    const bool takes_bias =
        own != constants_.end() || (call.inputs.size() == 2 && call.op.type == "Conv");
    if (!takes_bias && call.op.type != "MatMul") return body_.calls.push_back(std::move(call));
    const std::string corrected = constant(stem + "/bias", Tensor::from(scales.shape(), bias));
    if (takes_bias) {
      call.inputs.resize(2);
      call.inputs.push_back(corrected);
      return body_.calls.push_back(std::move(call));
    }
    call.outputs[0] = stem + "/uncorrected";
    body_.calls.push_back(call);
    emit("Add", stem, {call.outputs[0], corrected});
  }

  const ops::Body& old_;
  const ops::Wiring wiring_;
  const std::map<std::string, Tensor> constants_;
  std::map<size_t, const Calibrated*> layers_;
  std::map<std::string, Steps> steps_;
  std::set<std::string> quantized_;
  ops::Body body_;
};

}  // namespace

ops::Body with_qdq(const ops::Body& body, std::span<const Calibrated* const> layers) {
  return Inserter(body, layers).run();
}

}  // namespace tenon::precision
