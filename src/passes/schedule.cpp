#include <algorithm>
#include <tuple>

#include "passes/queries.h"
#include "passes/rewrites.h"

namespace tenon::passes {
namespace {

/// A node, with the nodes that exist only for it.
struct Tree {
  /// In the order in which they will run.
  std::vector<int> children;
  int size = 1;
  bool is_root = true;
};

/// The child with the greatest rank runs last. For a `Map` that is the node whose epilogue it can
/// be, by preference a dot at the end of a long chain; for others, the one behind the first input.
std::tuple<bool, bool, int> rank_of(const Graph& graph, const Node& parent, const Node& child,
                                    int size) {
  if (parent.as<prim::Concat>() != nullptr) return {};
  if (parent.as<prim::Map>() == nullptr) return {child.outputs[0] == parent.inputs[0], false, 0};
  const bool fuses = takes_epilogue(child) && !is_broadcast(graph.type(child.outputs[0]).shape,
                                                            graph.type(parent.outputs[0]).shape);
  return {fuses, is_dot(child), size};
}

// Nodes only move to later places, and those that bind symbols are roots, which keep their order.
// So every symbol is still bound before it is used.
std::vector<Tree> find_trees(const Graph& graph) {
  const Uses uses(graph);
  std::vector<Tree> trees(graph.nodes.size());
  for (int position = 0; position < std::ssize(graph.nodes); ++position) {
    const Node& node = graph.nodes[position];
    Tree& tree = trees[position];
    std::ranges::stable_sort(tree.children, {}, [&](int child) {
      return rank_of(graph, node, graph.nodes[child], trees[child].size);
    });
    if (node.outputs.size() != 1 || !symbols_bound(node.primitive).empty()) continue;
    if (const std::optional<int> reader = uses.sole_reader(node.outputs[0])) {
      tree.is_root = false;
      trees[*reader].children.push_back(position);
      trees[*reader].size += tree.size;
    }
  }
  return trees;
}

/// The new position of each node. A tree takes a run of positions, of which its top has the last.
std::vector<int> place(const std::vector<Tree>& trees) {
  std::vector<int> places(trees.size());
  int end = static_cast<int>(trees.size());
  for (int position = end - 1; position >= 0; --position) {
    const Tree& tree = trees[position];
    if (tree.is_root) {
      places[position] = end - 1;
      end -= tree.size;
    }
    int last = places[position] - tree.size;
    for (const int child : tree.children) {
      last += trees[child].size;
      places[child] = last;
    }
  }
  return places;
}

}  // namespace

Graph schedule(Graph graph) {
  const std::vector<int> places = place(find_trees(graph));
  std::vector<Node> nodes(graph.nodes.size());
  for (size_t position = 0; position < nodes.size(); ++position) {
    nodes[places[position]] = std::move(graph.nodes[position]);
  }
  graph.nodes = std::move(nodes);
  for (Value& value : graph.values) {
    if (value.producer >= 0) value.producer = places[value.producer];
  }
  return graph;
}

}  // namespace tenon::passes
