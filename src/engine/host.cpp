#include "engine/host.h"

#include "base/fail.h"
#include "graph/reference.h"

namespace tenon::engine {
namespace {

void bind_elements(const prim::Bind& bind, const Tensor& tensor, Bindings& bindings) {
  const auto sizes = tensor.values<const int64_t>();
  if (sizes.size() != bind.symbols.size()) {
    invalid("{} sizes are needed, but {} were computed", bind.symbols.size(), sizes.size());
  }
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] < 0) invalid("a size was computed as {}, which is negative", sizes[i]);
    bindings[bind.symbols[i].id] = sizes[i];
  }
}

}  // namespace

std::vector<Tensor> run_on_host(const Graph& graph, const Node& node,
                                std::span<const Tensor> inputs, Bindings& bindings) {
  if (const auto* bind = node.as<prim::Bind>()) {
    bind_elements(*bind, inputs[0], bindings);
    return {};
  }
  std::vector<Type> types(inputs.size());
  std::vector<const Type*> pointers(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    types[i] = {inputs[i].dtype(), to_dims(inputs[i].shape()),
                graph.type(node.inputs[i]).quantization};
    pointers[i] = &types[i];
  }
  std::vector<Tensor> outputs = evaluate(node.primitive, pointers, inputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    bind_output(graph, node, i, outputs[i].shape(), bindings);
  }
  return outputs;
}

bool is_true(const Tensor& condition) {
  if (condition.size() != 1) {
    invalid("the condition must have one element, but has shape {}", condition.shape());
  }
  return condition.values<const bool>()[0];
}

void bind_output(const Graph& graph, const Node& node, size_t index, const Shape& shape,
                 Bindings& bindings) {
  const Dims& declared = graph.type(node.outputs[index]).shape;
  for (const Symbol& symbol : symbols_bound(node.primitive)) {
    for (size_t axis = 0; axis < declared.size(); ++axis) {
      if (declared[axis] == Dim(symbol)) bindings[symbol.id] = shape[axis];
    }
  }
}

}  // namespace tenon::engine
