#include "engine/prepare.h"

#include <algorithm>

#include "engine/arguments.h"

namespace tenon::engine {
namespace {

/// Those outside of branches, in the order in which they run.
std::vector<const Segment*> segments_of(const Model& model) {
  std::vector<const Segment*> segments;
  for (const Program::Stage& stage : model.program.stages) {
    if (!stage.segment.empty()) segments.push_back(&stage.segment);
    if (stage.selection.bounded && model.backend->device() != Device()) {
      segments.push_back(&stage.selection);
    }
  }
  segments.push_back(&model.program.last);
  return segments;
}

/// The values of the segment's symbols, if all have one.
std::optional<std::vector<int64_t>> sizes_of(const Segment& segment, const Bindings& bindings) {
  std::vector<int64_t> sizes;
  for (const int64_t symbol : segment.symbols) {
    const auto found = bindings.find(symbol);
    if (found == bindings.end()) return std::nullopt;
    sizes.push_back(found->second);
  }
  return sizes;
}

}  // namespace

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
  for (const Segment* segment : segments_of(model)) {
    const std::optional<std::vector<int64_t>> sizes = sizes_of(*segment, bindings);
    if (!sizes) continue;
    const auto planned = model.plans.get(model.graph, *segment, *sizes, true);
    bindings.insert(planned->bindings.begin(), planned->bindings.end());
  }
}

void tune(Model& model, const Bindings& bindings, const Progress& progress) {
  Bindings known = bindings;
  int64_t earlier = 0;
  bool changed = false;
  for (const Segment* segment : segments_of(model)) {
    if (!sizes_of(*segment, known)) continue;
    const Graph graph = static_graph(*model.backend, model.graph, *segment, known);
    int64_t parts = 0;
    changed |= model.backend->tune(graph, [&](int64_t done, int64_t all) {
      parts = all;
      if (progress) progress(earlier + done, earlier + all);
    });
    earlier += parts;
  }
  if (changed) model.plans.renew();
  prepare(model, bindings);
}

}  // namespace tenon::engine
