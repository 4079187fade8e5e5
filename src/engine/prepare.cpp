#include "engine/prepare.h"

#include <algorithm>

#include "engine/arguments.h"

namespace tenon::engine {

Bindings bind_shapes(const Graph& graph, const Shapes& shapes) {
  // The checks want an aligned address, but read no elements.
  static int64_t unread = 0;
  Tensors inputs;
  for (const auto& [name, shape] : shapes) {
    const auto port = std::ranges::find(graph.inputs, name, &Port::name);
    const DType dtype = port == graph.inputs.end() ? DType::f32 : graph.type(port->value).dtype;
    inputs.try_emplace(name, dtype, shape, &unread);
  }
  for (const Port& port : graph.inputs) {
    const Type& type = graph.type(port.value);
    if (!is_constant(type.shape)) continue;
    inputs.try_emplace(port.name, type.dtype, to_shape(type.shape), &unread);
  }
  return check_inputs(graph, inputs);
}

void prepare(Model& model, Bindings bindings) {
  const auto plan = [&](const Segment& segment) {
    std::vector<int64_t> sizes;
    for (const int64_t symbol : segment.symbols) {
      const auto found = bindings.find(symbol);
      if (found == bindings.end()) return;
      sizes.push_back(found->second);
    }
    const auto planned = model.plans.get(model.graph, segment, sizes);
    bindings.insert(planned->bindings.begin(), planned->bindings.end());
  };
  for (const Program::Stage& stage : model.program.stages) {
    if (!stage.segment.empty()) plan(stage.segment);
  }
  plan(model.program.last);
}

}  // namespace tenon::engine
