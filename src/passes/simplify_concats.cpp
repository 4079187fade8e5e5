#include <algorithm>

#include "passes/queries.h"
#include "passes/rewrites.h"
#include "passes/rule.h"

namespace tenon::passes {
namespace {

/// An operand of a `Concat`: a value, or a slice of one.
struct Part {
  ValueId value = -1;
  std::optional<prim::Slice> slice;
};

/// Whether `next` goes on along `axis` where `slice` ends, and is the same along the other axes.
bool continues(const prim::Slice& slice, const prim::Slice& next, int axis) {
  for (int i = 0; i < std::ssize(slice.ranges); ++i) {
    const prim::Slice::Range& a = slice.ranges[i];
    const prim::Slice::Range& b = next.ranges[i];
    const bool fits = i == axis ? b.start == a.start + a.count * a.step
                                : b.start == a.start && b.count == a.count;
    if (!fits || a.step != b.step) return false;
  }
  return true;
}

/// A `Concat` along `axis` that will be dissolved in its only reader.
bool is_nested(const Graph& graph, const Uses& uses, const Node& node, int axis) {
  const auto is_concat = [&](const Node& other) {
    return other.as<prim::Concat>() != nullptr && other.as<prim::Concat>()->axis == axis;
  };
  if (!is_concat(node)) return false;
  const std::optional<int> reader = uses.sole_reader(node.outputs[0]);
  return reader && is_concat(graph.nodes[*reader]) &&
         std::ranges::count(graph.nodes[*reader].inputs, node.outputs[0]) == 1;
}

struct Parts {
  std::vector<Part> parts;
  std::vector<const Node*> nested;
};

std::optional<Parts> find(const Graph& graph, const Uses& uses, const Node& node) {
  const auto* concat = node.as<prim::Concat>();
  if (concat == nullptr || is_nested(graph, uses, node, concat->axis)) return std::nullopt;
  const int axis = concat->axis;

  Parts found;
  bool joined = false;
  Part open;  // The last part, if it is a slice.
  std::vector<ValueId> pending(node.inputs.rbegin(), node.inputs.rend());
  while (!pending.empty()) {
    const ValueId value = pending.back();
    pending.pop_back();
    const Node* producer = graph.producer(value);
    if (producer != nullptr && is_nested(graph, uses, *producer, axis)) {
      found.nested.push_back(producer);
      pending.insert(pending.end(), producer->inputs.rbegin(), producer->inputs.rend());
      continue;
    }
    const auto* slice = producer != nullptr ? producer->as<prim::Slice>() : nullptr;
    if (slice != nullptr && open.slice && open.value == producer->inputs[0] &&
        continues(*open.slice, *slice, axis)) {
      Dim& count = open.slice->ranges[axis].count;
      count = count + slice->ranges[axis].count;
      found.parts.back() = open;
      joined = true;
    } else {
      found.parts.push_back({value});
      open = slice != nullptr ? Part{producer->inputs[0], *slice} : Part{};
    }
  }
  if (!joined && found.nested.empty()) return std::nullopt;
  return found;
}

void replace(Rewriter& rewriter, const Node& node, const Parts& found) {
  for (const Node* nested : found.nested) rewriter.absorb(*nested);
  std::vector<ValueId> inputs;
  for (const Part& part : found.parts) {
    const ValueId value = rewriter.translate(part.value);
    inputs.push_back(part.slice ? rewriter.builder().add(*part.slice, {value}) : value);
  }
  rewriter.replace(node, node.primitive, std::move(inputs));
}

}  // namespace

Graph simplify_concats(Graph graph) {
  return apply_rule(std::move(graph), find, replace);
}

}  // namespace tenon::passes
