#include "ops/model.h"

#include <set>
#include <unordered_map>

namespace tenon::ops {
namespace {

/// The names that a call reads: its inputs, and what its graphs capture.
std::vector<std::string> reads_of(const Call& call) {
  std::vector<std::string> names = call.inputs;
  std::erase(names, "");
  for (const auto& [name, attribute] : call.attributes.entries()) {
    if (const auto* graph = std::get_if<Subgraph>(&attribute)) {
      std::ranges::move(captures_of(**graph), std::back_inserter(names));
    }
  }
  return names;
}

/// For each call, the positions of those whose outputs it reads.
std::vector<std::vector<size_t>> dependencies_of(const std::vector<Call>& calls) {
  std::unordered_map<std::string_view, size_t> producers;
  for (size_t i = 0; i < calls.size(); ++i) {
    for (const std::string& output : calls[i].outputs) {
      if (!output.empty() && !producers.emplace(output, i).second) {
        invalid("the value '{}' is produced twice, by nodes '{}' and '{}'", output,
                calls[producers[output]].name, calls[i].name);
      }
    }
  }
  std::vector<std::vector<size_t>> dependencies(calls.size());
  for (size_t i = 0; i < calls.size(); ++i) {
    for (const std::string& name : reads_of(calls[i])) {
      const auto producer = producers.find(name);
      if (producer != producers.end()) dependencies[i].push_back(producer->second);
    }
  }
  return dependencies;
}

}  // namespace

std::string to_string(const OperatorName& name) {
  return name.domain.empty() ? name.type : name.domain + "::" + name.type;
}

void sort_calls(Body& body) {
  enum class State : uint8_t { waiting, open, placed };
  std::vector<std::vector<size_t>> pending = dependencies_of(body.calls);
  std::vector<State> states(body.calls.size(), State::waiting);
  std::vector<Call> sorted;
  sorted.reserve(body.calls.size());

  // Depth first with a stack of its own, since a chain of nodes may be deeper than the thread's.
  std::vector<size_t> stack;
  const auto visit = [&](size_t call) {
    if (states[call] == State::open) {
      invalid("the graph has a cycle: node '{}' depends on its own output", body.calls[call].name);
    }
    if (states[call] == State::placed) return;
    states[call] = State::open;
    stack.push_back(call);
  };
  for (size_t root = 0; root < body.calls.size(); ++root) {
    visit(root);
    while (!stack.empty()) {
      const size_t call = stack.back();
      if (pending[call].empty()) {
        states[call] = State::placed;
        sorted.push_back(std::move(body.calls[call]));
        stack.pop_back();
      } else {
        visit(pending[call].back());
        pending[call].pop_back();
      }
    }
  }
  body.calls = std::move(sorted);
}

std::vector<std::string> captures_of(const Body& body) {
  std::set<std::string> names(body.outputs.begin(), body.outputs.end());
  for (const Call& call : body.calls) {
    std::ranges::move(reads_of(call), std::inserter(names, names.end()));
  }
  for (const std::string& input : body.inputs) names.erase(input);
  for (const auto& [name, tensor] : body.constants) names.erase(name);
  for (const Call& call : body.calls) {
    for (const std::string& output : call.outputs) names.erase(output);
  }
  return {names.begin(), names.end()};
}

const Function* Model::function_for(const Call& call) const {
  const auto found = functions.find({call.op, call.overload});
  return found == functions.end() ? nullptr : &found->second;
}

int64_t version_for(const Call& call, const Opsets& opsets) {
  const auto found = opsets.find(call.op.domain);
  if (found != opsets.end()) return found->second;
  // Exporters often leave their own domains out, and nearly all of those have only one version.
  if (call.op.domain != kOnnx) return 1;
  invalid("the model does not say which ONNX opset it uses");
}

}  // namespace tenon::ops
