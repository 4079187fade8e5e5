#pragma once

#include <unordered_map>
#include <unordered_set>

#include "ops/model.h"

namespace tenon::ops {

/// Which calls of a body give and read each name. Calls are known by their positions.
class Wiring {
 public:
  explicit Wiring(const Body& body);

  /// Nothing for an input or an initializer.
  std::optional<size_t> producer(const std::string& name) const;
  /// The calls that have the name among their inputs, each once.
  const std::vector<size_t>& readers(const std::string& name) const;
  /// Whether the name is an output of the body, or a graph inside the body reads it.
  bool escapes(const std::string& name) const { return escaping_.contains(name); }

 private:
  std::unordered_map<std::string, size_t> producers_;
  std::unordered_map<std::string, std::vector<size_t>> readers_;
  std::unordered_set<std::string> escaping_;
};

/// Whether the call is to this one of ONNX's own operators.
inline bool is_call_to(const Call& call, std::string_view type) {
  return call.op.domain == kOnnx && call.op.type == type && !call.outputs.empty();
}
inline bool is_quantize(const Call& call) {
  return is_call_to(call, "QuantizeLinear") && call.inputs.size() >= 2;
}
inline bool is_dequantize(const Call& call) {
  return is_call_to(call, "DequantizeLinear") && call.inputs.size() >= 2;
}

/// The name of an input, which is empty if that is left out.
inline std::string input_of(const Call& call, size_t index) {
  return index < call.inputs.size() ? call.inputs[index] : std::string();
}

/// Removes the calls that no output needs, of those for which `may_go` is true.
void remove_dead_calls(Body& body, const std::function<bool(const Call&)>& may_go);

}  // namespace tenon::ops
