#include <algorithm>
#include <unordered_set>

#include "graph/builder/simplify.h"
#include "graph/symbols.h"

namespace tenon::building {
namespace {

struct Liveness {
  std::vector<bool> values;
  std::vector<bool> nodes;
};

Liveness find_live(const Graph& graph) {
  Liveness live{std::vector<bool>(graph.values.size()), std::vector<bool>(graph.nodes.size())};
  for (const Port& port : graph.inputs) live.values[port.value] = true;
  for (const Port& port : graph.outputs) live.values[port.value] = true;

  std::unordered_set<int64_t> symbols;
  const auto is_needed = [&](const Symbol& symbol) { return symbols.contains(symbol.id); };
  for (size_t position = graph.nodes.size(); position-- > 0;) {
    const Node& node = graph.nodes[position];
    if (std::ranges::none_of(node.outputs, [&](ValueId value) { return live.values[value]; }) &&
        std::ranges::none_of(symbols_bound(node.primitive), is_needed)) {
      continue;
    }
    live.nodes[position] = true;
    std::vector<int64_t> used = symbols_used(node.primitive);
    for (const ValueId input : node.inputs) live.values[input] = true;
    for (const ValueId output : node.outputs) {
      live.values[output] = true;
      collect_symbols(graph.type(output), used);
    }
    symbols.insert(used.begin(), used.end());
  }
  return live;
}

/// Keeps the live items, in order, and returns where each has gone.
template <class Item>
std::vector<int> compact(std::vector<Item>& items, const std::vector<bool>& live) {
  std::vector<int> positions(items.size(), -1);
  int count = 0;
  for (int i = 0; i < std::ssize(items); ++i) {
    if (!live[i]) continue;
    if (count != i) items[count] = std::move(items[i]);
    positions[i] = count++;
  }
  items.erase(items.begin() + count, items.end());
  return positions;
}

}  // namespace

Graph without_dead_nodes(Graph graph) {
  const Liveness live = find_live(graph);
  const std::vector<int> node_positions = compact(graph.nodes, live.nodes);
  const std::vector<ValueId> value_ids = compact(graph.values, live.values);
  for (Value& value : graph.values) {
    if (value.producer >= 0) value.producer = node_positions[value.producer];
  }
  for (Node& node : graph.nodes) {
    for (ValueId& input : node.inputs) input = value_ids[input];
    for (ValueId& output : node.outputs) output = value_ids[output];
  }
  for (Port& port : graph.inputs) port.value = value_ids[port.value];
  for (Port& port : graph.outputs) port.value = value_ids[port.value];
  return graph;
}

}  // namespace tenon::building
