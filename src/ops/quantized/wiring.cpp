#include "ops/quantized/wiring.h"

#include <algorithm>
#include <ranges>

namespace tenon::ops {
namespace {

void add_captures(const Call& call, std::unordered_set<std::string>& names) {
  for (const auto& [name, attribute] : call.attributes.entries()) {
    if (const auto* graph = std::get_if<Subgraph>(&attribute)) {
      std::ranges::move(captures_of(**graph), std::inserter(names, names.end()));
    }
  }
}

}  // namespace

Wiring::Wiring(const Body& body) : escaping_(body.outputs.begin(), body.outputs.end()) {
  for (size_t position = 0; position < body.calls.size(); ++position) {
    const Call& call = body.calls[position];
    for (const std::string& name : call.inputs) {
      std::vector<size_t>& readers = readers_[name];
      if (readers.empty() || readers.back() != position) readers.push_back(position);
    }
    for (const std::string& name : call.outputs) {
      if (!name.empty()) producers_.emplace(name, position);
    }
    add_captures(call, escaping_);
  }
}

std::optional<size_t> Wiring::producer(const std::string& name) const {
  const auto found = producers_.find(name);
  return found == producers_.end() ? std::nullopt : std::optional(found->second);
}

const std::vector<size_t>& Wiring::readers(const std::string& name) const {
  static const std::vector<size_t> kNone;
  const auto found = readers_.find(name);
  return found == readers_.end() ? kNone : found->second;
}

void remove_dead_calls(Body& body, const std::function<bool(const Call&)>& may_go) {
  std::unordered_set<std::string> needed(body.outputs.begin(), body.outputs.end());
  const auto is_needed = [&](const std::string& name) { return needed.contains(name); };
  std::vector<Call> live;
  for (Call& call : body.calls | std::views::reverse) {
    if (std::ranges::none_of(call.outputs, is_needed) && may_go(call)) continue;
    needed.insert(call.inputs.begin(), call.inputs.end());
    add_captures(call, needed);
    live.push_back(std::move(call));
  }
  std::ranges::reverse(live);
  body.calls = std::move(live);
}

}  // namespace tenon::ops
