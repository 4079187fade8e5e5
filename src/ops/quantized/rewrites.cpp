#include "ops/quantized/rewrites.h"

#include "ops/quantized/wiring.h"

namespace tenon::ops {
namespace {

bool has_node(const Body& body, const std::string& pattern) {
  const auto is_inside = [&](const auto& entry) {
    const auto* graph = std::get_if<Subgraph>(&entry.second);
    return graph != nullptr && has_node(**graph, pattern);
  };
  return std::ranges::any_of(body.calls, [&](const Call& call) {
    return NodePatterns::matches(pattern, call.name) ||
           std::ranges::any_of(call.attributes.entries(), is_inside);
  });
}

void check_patterns(const Model& model, const NodePatterns& pinned) {
  for (const std::string& pattern : pinned.patterns) {
    const auto defines = [&](const auto& entry) { return has_node(entry.second.body, pattern); };
    if (!has_node(model.body, pattern) && std::ranges::none_of(model.functions, defines)) {
      invalid("the pin '{}' matches no node; 'tenon profile --all-nodes' lists their names",
              pattern);
    }
  }
}

}  // namespace

void rewrite_quantized(Model& model, const NodePatterns& pinned, bool integer_layers) {
  check_patterns(model, pinned);
  spell_out_quantized_operators(model, pinned);
  if (std::ranges::none_of(model.body.calls, is_dequantize)) return;
  if (!pinned.patterns.empty()) unround(model, pinned);
  if (integer_layers) fold_dequantized_layers(model);
  remove_dead_calls(model.body, is_dequantize);
}

}  // namespace tenon::ops
