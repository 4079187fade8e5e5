#include <algorithm>

#include "driver/driver.h"

namespace emulator {
namespace {

/// A node's handle is its position plus one, in its graph and in the instances of that.
using Handle = size_t;

/// Each holds a stack for every thread of a cluster.
constexpr size_t kMostStarted = 4;

size_t position(const Graph& graph, Handle node) {
  require(node - 1 < graph.nodes.size(), "the graph has no such node");
  return node - 1;
}

void add_dependency(Graph& graph, Handle from, Handle to) {
  auto& dependencies = graph.nodes[position(graph, to)].dependencies;
  require(!std::ranges::contains(dependencies, from - 1), "the graph has this edge already");
  dependencies.push_back(position(graph, from));
}

Handle add_node(Graph& graph, Work work, const Handle* dependencies, size_t count) {
  graph.nodes.push_back({std::move(work)});
  for (size_t i = 0; i < count; ++i) add_dependency(graph, dependencies[i], graph.nodes.size());
  return graph.nodes.size();
}

/// Always takes the newest node that may run, so that a missing edge shows. Before that, a few of
/// the kernels that may start ahead of it do so, so that an access before their wait shows.
void run(const Graph& graph) {
  const size_t count = graph.nodes.size();
  std::vector<bool> done(count);
  std::map<size_t, Work> started;
  const auto missing = [&](const std::vector<size_t>& nodes) {
    return std::ranges::count_if(nodes, [&](size_t node) { return !done[node]; });
  };
  for (size_t left = count; left > 0; --left) {
    size_t end = count;
    while (end > 0 && (done[end - 1] || missing(graph.nodes[end - 1].dependencies) > 0)) --end;
    require(end > 0, "the graph has a cycle");
    const size_t next = end - 1;
    for (size_t i = 0; i < count && started.size() < kMostStarted; ++i) {
      const auto& [work, dependencies, programmatic] = graph.nodes[i];
      if (std::ranges::contains(programmatic, next) && !started.contains(i) &&
          missing(dependencies) == missing(programmatic)) {
        started[i] = work.target<KernelWork>()->start_early();
      }
    }
    const auto rest = started.extract(next);
    (rest.empty() ? graph.nodes[next].work : rest.mapped())();
    done[next] = true;
  }
}

Work whole(const Graph& graph) {
  return [graph] { run(graph); };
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
  return serve([&] { *node = add_node(*graph, KernelWork(*launch), dependencies, count); });
}

EMULATOR_EXPORT cuGraphAddChildGraphNode(Handle* node, Graph* graph, const Handle* dependencies,
                                         size_t count, const Graph* child) {
  return serve([&] { *node = add_node(*graph, whole(*child), dependencies, count); });
}

EMULATOR_EXPORT cuGraphAddDependencies_v2(Graph* graph, const Handle* from, const Handle* to,
                                          const api::Edge* edges, size_t count) {
  return serve([&] {
    for (size_t i = 0; i < count; ++i) {
      add_dependency(*graph, from[i], to[i]);
      if (edges == nullptr || edges[i].type != api::kProgrammaticEdge.type) continue;
      const auto is_kernel = [&](Handle node) {
        return graph->nodes[node - 1].work.target<KernelWork>() != nullptr;
      };
      require(architecture() >= 90 && is_kernel(from[i]) && is_kernel(to[i]),
              "a programmatic edge must join two kernels, from sm_90");
      graph->nodes[to[i] - 1].programmatic.push_back(from[i] - 1);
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
  return serve([&] { instance->nodes[position(*instance, node)].work = KernelWork(*launch); });
}

EMULATOR_EXPORT cuGraphLaunch(const Graph* instance, Stream* stream) {
  return serve([&] { enqueue(stream, whole(*instance)); });
}

}  // namespace emulator
