#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "base/dtype.h"
#include "graph/rewriter.h"
#include "passes/queries.h"
#include "passes/rewrites.h"

namespace tenon::passes {
namespace {

// Far more than any activation needs. It bounds the live values of an expression, and the depth of
// the code that walks one.
constexpr size_t kMostInstructions = 128;

/// By node, the position of the last dot from which only `Map`s lead to it; -1 if there is none.
std::vector<int> find_last_dots(const Graph& graph) {
  std::vector<int> dots(graph.nodes.size(), -1);
  for (int position = 0; position < std::ssize(dots); ++position) {
    const Node& node = graph.nodes[position];
    if (is_dot(node)) dots[position] = position;
    if (node.as<prim::Map>() == nullptr) continue;
    for (const ValueId input : node.inputs) {
      const int producer = graph.values[input].producer;
      if (producer >= 0) dots[position] = std::max(dots[position], dots[producer]);
    }
  }
  return dots;
}

/// For the last `Map` of each group, the positions of all of them, last first. A `Map` joins a
/// group that holds all its readers and computes no more elements than it does. A group is the
/// epilogue of one dot only, so any other is left to round its own sums to bytes.
std::vector<std::vector<int>> find_groups(const Graph& graph) {
  const Uses uses(graph);
  const std::vector<int> dots = find_last_dots(graph);
  std::vector<std::vector<int>> groups(graph.nodes.size());
  std::vector<int> group_of(graph.nodes.size(), -1);
  std::vector<size_t> instructions(graph.nodes.size());

  for (int position = static_cast<int>(graph.nodes.size()) - 1; position >= 0; --position) {
    const auto* map = graph.nodes[position].as<prim::Map>();
    if (map == nullptr) continue;
    const ValueId result = graph.nodes[position].outputs[0];
    const std::vector<int>& readers = uses.readers(result);
    int group = uses.is_output(result) || readers.empty() ? -1 : group_of[readers[0]];
    const DType dtype = graph.type(result).dtype;
    const bool ends_layer = dots[position] >= 0 && is_byte(dtype);
    const bool joins =
        group >= 0 && (!ends_layer || dots[position] == dots[group]) &&
        std::ranges::all_of(readers, [&](int reader) { return group_of[reader] == group; }) &&
        !is_broadcast(graph.type(result).shape, graph.type(graph.nodes[group].outputs[0]).shape) &&
        instructions[group] + map->expr.code.size() <= kMostInstructions;
    if (!joins) group = position;
    group_of[position] = group;
    groups[group].push_back(position);
    instructions[group] += map->expr.code.size();
  }
  return groups;
}

void add_group(Rewriter& rewriter, const std::vector<int>& group) {
  const Graph& graph = rewriter.old();
  const auto members = group | std::views::reverse;
  const ValueId result = graph.nodes[group.front()].outputs[0];

  std::vector<ValueId> operands;
  rewriter.begin(graph.nodes[members.front()]);
  for (const int position : members) {
    rewriter.absorb(graph.nodes[position]);
    for (const ValueId input : graph.nodes[position].inputs) {
      if (!std::ranges::contains(group, graph.values[input].producer)) operands.push_back(input);
    }
  }

  const auto compose = [&](std::span<const expr::Traced> traced_operands) {
    std::unordered_map<ValueId, expr::Traced> traced;
    for (size_t i = 0; i < operands.size(); ++i) traced.emplace(operands[i], traced_operands[i]);
    for (const int position : members) {
      const Node& node = graph.nodes[position];
      std::vector<expr::Traced> arguments;
      arguments.reserve(node.inputs.size());
      for (const ValueId input : node.inputs) arguments.push_back(traced.at(input));
      traced.emplace(node.outputs[0], expr::call(node.as<prim::Map>()->expr, arguments));
    }
    return traced.at(result);
  };
  rewriter.replace(result, rewriter.builder().map(rewriter.translate(operands), compose));
}

}  // namespace

Graph merge_maps(Graph graph) {
  const std::vector<std::vector<int>> groups = find_groups(graph);
  if (std::ranges::all_of(groups, [](const auto& group) { return group.size() < 2; })) return graph;

  Rewriter rewriter(graph);
  for (size_t position = 0; position < graph.nodes.size(); ++position) {
    const Node& node = graph.nodes[position];
    if (groups[position].size() > 1) {
      add_group(rewriter, groups[position]);
    } else if (groups[position].size() == 1 || node.as<prim::Map>() == nullptr) {
      rewriter.copy(node);
    }
  }
  return std::move(rewriter).finish();
}

}  // namespace tenon::passes
