#include "graph/rewriter.h"

#include <algorithm>

#include "base/fail.h"

namespace tenon {
namespace {

constexpr ValueId kUnset = -1;

}  // namespace

Rewriter::Rewriter(const Graph& old, Bindings bindings, bool whole)
    : old_(old),
      bindings_(std::move(bindings)),
      whole_(whole),
      new_values_(old.values.size(), kUnset) {
  builder_.reserve_like(old);
}

Rewriter::Rewriter(const Graph& old) : Rewriter(old, {}, true) {
  for (const Port& port : old.inputs) input(port.name, port.value);
}

Rewriter Rewriter::part(const Graph& old, Bindings bindings) {
  return {old, std::move(bindings), false};
}

ValueId Rewriter::input(std::string name, ValueId old_value) {
  Type type = old_.type(old_value);
  for (Dim& dim : type.shape) dim = dim.substitute(bindings_);
  return new_values_[old_value] = builder_.input(std::move(name), std::move(type));
}

void Rewriter::output(std::string name, ValueId old_value) {
  builder_.output(std::move(name), translate(old_value));
}

bool Rewriter::has(ValueId old_value) const {
  return new_values_[old_value] != kUnset || old_.constant(old_value) != nullptr;
}

ValueId Rewriter::translate(ValueId old_value) {
  ValueId& new_value = new_values_[old_value];
  if (new_value != kUnset) return new_value;
  const Tensor* tensor = old_.constant(old_value);
  if (tensor == nullptr) {
    throw Error(fmt::format("a rewrite reads %{} before it has copied or replaced it", old_value));
  }
  return new_value = builder_.constant(*tensor, old_.type(old_value).quantization);
}

std::vector<ValueId> Rewriter::translate(std::span<const ValueId> old_values) {
  std::vector<ValueId> new_values(old_values.size());
  std::ranges::transform(old_values, new_values.begin(),
                         [this](ValueId value) { return translate(value); });
  return new_values;
}

void Rewriter::copy(const Node& node) {
  begin(node);
  Primitive primitive = with_context([&] { return describe(node.origins); },
                                     [&] { return substitute(node.primitive, bindings_); });
  replace(node, std::move(primitive), translate(node.inputs));
}

void Rewriter::replace(const Node& node, Primitive primitive, std::vector<ValueId> new_inputs) {
  const std::vector<ValueId> outputs =
      with_context([&] { return describe(builder_.origins()); },
                   [&] { return builder_.add_node(std::move(primitive), std::move(new_inputs)); });
  for (size_t i = 0; i < node.outputs.size(); ++i) replace(node.outputs[i], outputs.at(i));
}

Graph Rewriter::finish() && {
  if (whole_) {
    for (const Port& port : old_.outputs) output(port.name, port.value);
  }
  return std::move(builder_).finish();
}

}  // namespace tenon
