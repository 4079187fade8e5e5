#include "engine/prepare.h"

#include <algorithm>

#include "engine/arguments.h"
#include "engine/boundary.h"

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

/// Plans the segment and adds what it binds, unless one of its symbols has no value.
void plan(Model& model, const Graph& graph, const Segment& segment, Bindings& bindings) {
  const std::optional<std::vector<int64_t>> sizes = sizes_of(segment, bindings);
  if (!sizes || segment.empty()) return;
  const auto planned = model.plans.get(graph, segment, *sizes, true);
  bindings.insert(planned->bindings.begin(), planned->bindings.end());
}

/// Plans what only data can reach, in both branches and for sizes that are made up. That compiles
/// the GPU's kernels for all sizes, which an engine file should hold.
void rehearse(Model& model, const Program& program, Bindings bindings) {
  // More than one, since an axis of one element may be planned away.
  constexpr int64_t kSomeSize = 2;
  try {
    for (const Program::Stage& stage : program.stages) {
      plan(model, program.graph, stage.segment, bindings);
      plan(model, program.graph, stage.selection, bindings);
      for (const Symbol& symbol : symbols_bound(stage.cut->primitive))
        bindings[symbol.id] = kSomeSize;
      for (const Program* inner :
           {stage.then_branch.get(), stage.else_branch.get(), stage.body.get()}) {
        if (inner != nullptr) rehearse(model, *inner, bindings);
      }
    }
    plan(model, program.graph, program.last, bindings);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // The model need not allow those sizes, or that branch for these inputs. A run will tell.
  }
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
  for_caller([&] {
    for (const Segment* segment : segments_of(model)) plan(model, model.graph, *segment, bindings);
    if (model.backend->device() != Device()) rehearse(model, model.program, std::move(bindings));
  });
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
