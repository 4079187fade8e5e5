#include "graph/epilogue.h"

namespace tenon {

const Node* epilogue_of(const Graph& graph, const Uses& uses, int position) {
  const Node& node = graph.nodes[position];
  if (node.outputs.size() != 1 || uses.sole_reader(node.outputs[0]) != position + 1) return nullptr;
  const Node& next = graph.nodes[position + 1];
  const bool fuses = next.as<prim::Map>() != nullptr &&
                     graph.type(next.outputs[0]).shape == graph.type(node.outputs[0]).shape;
  return fuses ? &next : nullptr;
}

}  // namespace tenon
