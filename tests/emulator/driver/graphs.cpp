#include <algorithm>

#include "driver/driver.h"

namespace emulator {
namespace {

/// A node's handle is its position plus one, in its graph and in the instances of that.
using Handle = size_t;

size_t position(const Graph& graph, Handle node) {
  require(node - 1 < graph.nodes.size(), "the graph has no such node");
  return node - 1;
}

void add_dependency(Graph& graph, Handle from, Handle to) {
  auto& dependencies = graph.nodes[position(graph, to)].dependencies;
  require(std::ranges::count(dependencies, from - 1) == 0, "the graph has this edge already");
  dependencies.push_back(position(graph, from));
}

Handle add_node(Graph& graph, Work work, const Handle* dependencies, size_t count) {
  graph.nodes.push_back({std::move(work)});
  for (size_t i = 0; i < count; ++i) add_dependency(graph, dependencies[i], graph.nodes.size());
  return graph.nodes.size();
}

/// Always takes the newest node that may run, so that a missing edge shows.
Work whole(const Graph& graph) {
  std::vector<Work> order;
  std::vector<bool> done(graph.nodes.size());
  const auto ready = [&](size_t node) {
    return !done[node] &&
           std::ranges::all_of(graph.nodes[node].dependencies, [&](size_t i) { return done[i]; });
  };
  while (order.size() < done.size()) {
    size_t end = done.size();
    while (end > 0 && !ready(end - 1)) --end;
    require(end > 0, "the graph has a cycle");
    done[end - 1] = true;
    order.push_back(graph.nodes[end - 1].work);
  }
  return [order = std::move(order)] {
    for (const Work& work : order) work();
  };
}

}  // namespace

EMULATOR_EXPORT cuGraphCreate(Graph** graph, unsigned /*flags*/) {
  return serve([&] { *graph = new Graph; });
}

EMULATOR_EXPORT cuGraphDestroy(Graph* graph) {
  return serve([&] { delete graph; });
}

EMULATOR_EXPORT cuGraphAddKernelNode_v2(Handle* node, Graph* graph, const Handle* dependencies,
                                        size_t count, const api::KernelNode* launch) {
  return serve([&] { *node = add_node(*graph, prepare_launch(*launch), dependencies, count); });
}

EMULATOR_EXPORT cuGraphAddChildGraphNode(Handle* node, Graph* graph, const Handle* dependencies,
                                         size_t count, const Graph* child) {
  return serve([&] { *node = add_node(*graph, whole(*child), dependencies, count); });
}

EMULATOR_EXPORT cuGraphAddDependencies_v2(Graph* graph, const Handle* from, const Handle* to,
                                          const api::Edge* edges, size_t count) {
  return serve([&] {
    for (size_t i = 0; i < count; ++i) {
      require(edges == nullptr || edges[i].type == 0 || architecture() >= 90,
              "programmatic edges need sm_90");
      add_dependency(*graph, from[i], to[i]);
    }
  });
}

EMULATOR_EXPORT cuGraphInstantiateWithFlags(Graph** instance, const Graph* graph,
                                            unsigned long long /*flags*/) {
  return serve([&] { *instance = new Graph(*graph); });
}

EMULATOR_EXPORT cuGraphExecDestroy(Graph* instance) {
  return cuGraphDestroy(instance);
}

EMULATOR_EXPORT cuGraphExecKernelNodeSetParams_v2(Graph* instance, Handle node,
                                                  const api::KernelNode* launch) {
  return serve([&] { instance->nodes[position(*instance, node)].work = prepare_launch(*launch); });
}

EMULATOR_EXPORT cuGraphLaunch(const Graph* instance, Stream* stream) {
  return serve([&] { enqueue(stream, whole(*instance)); });
}

}  // namespace emulator
