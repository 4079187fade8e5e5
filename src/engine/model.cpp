#include "engine/model.h"

namespace tenon::engine {
namespace {

std::vector<TensorInfo> describe_ports(const Graph& graph, const std::vector<Port>& ports) {
  std::vector<TensorInfo> infos;
  for (const Port& port : ports) {
    const Type& type = graph.type(port.value);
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
