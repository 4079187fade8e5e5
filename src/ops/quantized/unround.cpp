#include "ops/quantized/rewrites.h"
#include "ops/quantized/wiring.h"

namespace tenon::ops {

void unround(Model& model, const NodePatterns& pinned) {
  std::vector<Call>& calls = model.body.calls;
  const Wiring wiring(model.body);
  std::vector<Call> rewritten;
  for (const Call& dequantize : calls) {
    rewritten.push_back(dequantize);
    const auto source =
        is_dequantize(dequantize) ? wiring.producer(dequantize.inputs[0]) : std::nullopt;
    if (!source || !is_quantize(calls[*source])) continue;

    // The pair's result keeps its name where it is unrounded, so that it can be an output.
    const std::string& name = dequantize.outputs[0];
    const std::string rounded = name + " (rounded)";
    const auto origin = wiring.producer(calls[*source].inputs[0]);
    const bool is_pinned_output =
        wiring.escapes(name) && origin && pinned.matches(calls[*origin].name);
    const auto is_pinned = [&](size_t reader) { return pinned.matches(calls[reader].name); };
    if (!is_pinned_output && std::ranges::none_of(wiring.readers(name), is_pinned)) continue;

    rewritten.back().outputs[0] = rounded;
    for (const size_t reader : wiring.readers(name)) {
      if (!is_pinned(reader)) std::ranges::replace(calls[reader].inputs, name, rounded);
    }
    Call first = calls[*source];
    Call second = dequantize;
    first.op.domain = second.op.domain = kUnroundedDomain;
    first.outputs[0] = second.inputs[0] = name + " (steps)";
    rewritten.push_back(std::move(first));
    rewritten.push_back(std::move(second));
  }
  calls = std::move(rewritten);
}

}  // namespace tenon::ops
