#include "engine/model.h"

#include "base/fail.h"

namespace tenon::engine {
namespace {

std::vector<TensorInfo> describe_ports(const Graph& graph, const std::vector<Port>& ports) {
  std::vector<TensorInfo> infos;
  std::map<std::string_view, const Type*> types;
  for (const Port& port : ports) {
    const Type& type = graph.type(port.value);
    // A model may list an output twice, and a run then writes both to one tensor.
    const Type& first = *types.try_emplace(port.name, &type).first->second;
    if (first != type) {
      invalid("the name '{}' stands for both {} and {}", port.name, to_string(first),
              to_string(type));
    }
    TensorInfo& info = infos.emplace_back(TensorInfo{port.name, type.dtype});
    for (const Dim& dim : type.shape) {
      info.shape.push_back(dim.is_constant() ? Dimension(dim.value()) : Dimension(dim.to_string()));
    }
  }
  return infos;
}

}  // namespace

Model::Model(Graph optimized, std::unique_ptr<Backend> device, size_t max_plans, Metadata notes)
    : graph(std::move(optimized)),
      inputs(describe_ports(graph, graph.inputs)),
      outputs(describe_ports(graph, graph.outputs)),
      metadata(std::move(notes)),
      program(graph),
      backend(std::move(device)),
      plans(*backend, max_plans) {}

}  // namespace tenon::engine
