#include "onnx/export/emitter.h"

#include <algorithm>
#include <ranges>

#include "graph/reference/arrays.h"
#include "ops/element_types.h"

namespace tenon::exporter {
namespace {

// The first with all modes of Pad, Resize and AveragePool.
constexpr int64_t kOpset = 19;

/// Counts the readers of each name, but for the calls that no output needs, which it removes.
std::map<Name, int> remove_dead_calls(ops::Body& body) {
  std::map<Name, int> readers;
  const auto read = [&](const Names& names) {
    for (const Name& name : names) ++readers[name];
  };
  read(body.outputs);
  std::vector<ops::Call> live;
  for (ops::Call& call : body.calls | std::views::reverse) {
    if (std::ranges::none_of(call.outputs, [&](auto& x) { return readers.contains(x); })) continue;
    read(call.inputs);
    for (const auto& [name, attribute] : call.attributes.entries()) {
      if (const auto* branch = std::get_if<ops::Subgraph>(&attribute)) read(captures_of(**branch));
    }
    live.push_back(std::move(call));
  }
  std::ranges::reverse(live);
  body.calls = std::move(live);
  return readers;
}

}  // namespace

Document::Document(const Graph& graph, bool for_tensorrt) : for_tensorrt_(for_tensorrt) {
  require("", kOpset);
  for (const Port& port : graph.inputs) ports_.insert(port.name);
  for (const Port& port : graph.outputs) ports_.insert(port.name);
}

Name Document::fresh_name(std::string_view stem) {
  Name name;
  do {
    name = fmt::format("{}_{}", stem, count_++);
  } while (ports_.contains(name));
  return name;
}

void Document::require(const std::string& domain, int64_t version) {
  opsets_[domain] = std::max(opsets_[domain], version);
}

Emitter Emitter::branch() const {
  Emitter inner(document_);
  inner.sizes_ = sizes_;
  return inner;
}

Name Emitter::emit(std::string_view op, Names inputs, Attributes attributes) {
  return emit_all({"", std::string(op)}, std::move(inputs), std::move(attributes), 1).front();
}

Names Emitter::emit_all(ops::OperatorName op, Names inputs, Attributes attributes, size_t outputs) {
  const std::string stem = stem_.empty() ? op.type : stem_ + "/" + op.type;
  ops::Call call{
      .name = document_.fresh_name(stem), .op = std::move(op), .inputs = std::move(inputs)};
  call.attributes = ops::Attributes(std::move(attributes));
  while (call.outputs.size() < outputs) {
    call.outputs.push_back(outputs == 1 ? call.name : document_.fresh_name(stem));
  }
  return body_.calls.emplace_back(std::move(call)).outputs;
}

Name Emitter::constant(Tensor tensor) {
  return body_.constants.emplace_back(document_.fresh_name("constant"), std::move(tensor)).first;
}

Name Emitter::scalar(DType dtype, double value) {
  return constant(reference::cast(Tensor::from({}, std::vector{value}), dtype));
}

Name Emitter::integers(const Integers& values) {
  return constant(Tensor::from({std::ssize(values)}, values));
}

Name Emitter::cast(const Name& x, DType from, DType to) {
  return from == to ? x : emit("Cast", {x}, {{"to", int64_t{ops::code_of(to)}}});
}

Name Emitter::transpose(const Name& x, const std::vector<int>& order) {
  if (std::ranges::is_sorted(order)) return x;
  return emit("Transpose", {x}, {{"perm", Integers(order.begin(), order.end())}});
}

Name Emitter::reshape(const Name& x, const Dims& shape) {
  const auto is_free = [](const Dim& dim) { return !dim.is_constant(); };
  if (std::ranges::count_if(shape, is_free) > 1 || std::ranges::contains(shape, 0)) {
    return emit("Reshape", {x, sizes(shape)}, {{"allowzero", int64_t{1}}});
  }
  Dims fixed = shape;
  std::ranges::replace_if(fixed, is_free, -1);
  return emit("Reshape", {x, sizes(fixed)});
}

Name Emitter::pad(const Name& x, const Dims& before, const Dims& after, const Name& fill) {
  Dims pads = before;
  pads.insert(pads.end(), after.begin(), after.end());
  if (std::ranges::count(pads, 0) == std::ssize(pads)) return x;
  return emit("Pad", {x, sizes(pads), fill});
}

ops::Body Emitter::finish(const Names& values, Names outputs) && {
  body_.outputs = values;
  const std::map<Name, int> readers = remove_dead_calls(body_);
  std::erase_if(body_.constants, [&](const auto& each) { return !readers.contains(each.first); });

  stem_.clear();
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i] == outputs[i] || std::ranges::find(outputs, outputs[i]) != outputs.begin() + i) {
      continue;
    }
    // A custom node's result keeps the name under which its type is declared.
    const auto producer = std::ranges::find_if(body_.calls, [&](const ops::Call& call) {
      return call.op.domain.empty() && std::ranges::contains(call.outputs, values[i]);
    });
    if (producer != body_.calls.end() && readers.at(values[i]) == 1) {
      std::ranges::replace(producer->outputs, values[i], outputs[i]);
    } else {
      emit("Identity", {values[i]});
      body_.calls.back().outputs = {outputs[i]};
    }
  }
  body_.outputs = std::move(outputs);
  return std::move(body_);
}

}  // namespace tenon::exporter
