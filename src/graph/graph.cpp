#include "graph/graph.h"

namespace tenon {

Uses::Uses(const Graph& graph) : readers_(graph.values.size()), is_output_(graph.values.size()) {
  for (int position = 0; position < std::ssize(graph.nodes); ++position) {
    for (const ValueId input : graph.nodes[position].inputs) {
      std::vector<int>& readers = readers_[input];
      if (readers.empty() || readers.back() != position) readers.push_back(position);
    }
  }
  for (const Port& output : graph.outputs) is_output_[output.value] = true;
}

std::optional<int> Uses::sole_reader(ValueId value) const {
  if (is_output_[value] || readers_[value].size() != 1) return std::nullopt;
  return readers_[value].front();
}

}  // namespace tenon
