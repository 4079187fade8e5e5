#include "tensorrt/network.h"

#include <algorithm>

#include "base/fail.h"
#include "base/shape.h"
#include "plugin/instance.h"

namespace tenon::tensorrt {
namespace {

std::vector<Binding> name_ports(const Graph& graph, std::vector<Port>& ports,
                                std::string_view kind) {
  std::vector<Binding> bindings;
  for (Port& port : ports) {
    port.name = fmt::format("{}{}", kind, bindings.size());
    const Type& type = graph.type(port.value);
    const Tensor like(type.dtype, to_shape(type.shape), nullptr);
    bindings.push_back({port.name, type.dtype, like.shape(), static_cast<int64_t>(like.bytes())});
  }
  return bindings;
}

}  // namespace

Network::Network(Graph source) : graph(std::move(source)) {
  interface.inputs = name_ports(graph, graph.inputs, "input");
  interface.outputs = name_ports(graph, graph.outputs, "output");
  for (Node& node : graph.nodes) {
    auto* custom = std::get_if<prim::Custom>(&node.primitive);
    if (custom == nullptr) continue;
    custom->name = fmt::format("{}.{}", custom->domain, custom->name);
    custom->domain = kPluginDomain;
    const bool is_listed = std::ranges::any_of(interface.plugins, [&](const Plugin& plugin) {
      return plugin.name == custom->name && plugin.version == custom->version;
    });
    if (is_listed) continue;
    const auto& kernel = dynamic_cast<const plugin::Instance&>(*custom->kernel);
    interface.plugins.push_back({custom->name, custom->version, kernel.definition()});
  }
}

bool suits_tensorrt(const Graph& graph) {
  const auto selects = [](const Node& node) {
    return node.as<prim::Nms>() != nullptr || node.as<prim::NonZero>() != nullptr;
  };
  const auto is_empty = [&](const Port& port) {
    return element_count(to_shape(graph.type(port.value).shape)) == 0;
  };
  return !graph.nodes.empty() && std::ranges::none_of(graph.nodes, selects) &&
         std::ranges::none_of(graph.inputs, is_empty) &&
         std::ranges::none_of(graph.outputs, is_empty);
}

}  // namespace tenon::tensorrt
