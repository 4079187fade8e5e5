#include "engine/specialize.h"

#include "base/fail.h"
#include "graph/reference.h"
#include "graph/rewriter.h"

namespace tenon::engine {
namespace {

void add_node(const Node& node, Rewriter& rewriter, Bindings& bindings);

/// The elements of a value that follows from shapes, which the builder has folded.
Tensor folded(ValueId value, Rewriter& rewriter) {
  std::optional<Tensor> tensor = rewriter.builder().constant_of(rewriter.translate(value));
  if (!tensor) unsupported("a shape or a path depends on a constant that is too large to work out");
  return *std::move(tensor);
}

/// Runs a node that binds symbols, and puts its results in its place.
void add_results(const Node& node, Rewriter& rewriter, Bindings& bindings) {
  std::vector<Tensor> inputs;
  inputs.reserve(node.inputs.size());
  for (const ValueId input : node.inputs) inputs.push_back(folded(input, rewriter));
  const std::vector<Tensor> results = evaluate(rewriter.old(), node, inputs, bindings);
  for (size_t i = 0; i < results.size(); ++i) {
    bind_output(rewriter.old(), node, i, results[i].shape(), bindings);
    rewriter.replace(node.outputs[i], rewriter.builder().constant(results[i]));
  }
}

/// Puts the chosen branch in the place of an `If`.
void add_branch(const Node& node, const prim::If& choice, Rewriter& outer, Bindings& bindings) {
  const Graph& branch =
      is_true(folded(node.inputs[0], outer)) ? *choice.then_branch : *choice.else_branch;
  Rewriter inner = Rewriter::part(branch, {});
  for (size_t i = 0; i < branch.inputs.size(); ++i) {
    inner.replace(branch.inputs[i].value, outer.translate(node.inputs[i + 1]));
  }

  // The branch's nodes go into the graph around it, whose builder it borrows.
  std::swap(inner.builder(), outer.builder());
  for (const Node& inner_node : branch.nodes) add_node(inner_node, inner, bindings);
  for (size_t i = 0; i < branch.outputs.size(); ++i) {
    const ValueId result = inner.translate(branch.outputs[i].value);
    outer.replace(node.outputs[i], result);
    bind_output(outer.old(), node, i, to_shape(inner.builder().shape(result)), bindings);
  }
  std::swap(inner.builder(), outer.builder());
}

/// Inside a segment, all conditions and all inputs of nodes that bind symbols follow from shapes.
void add_node(const Node& node, Rewriter& rewriter, Bindings& bindings) {
  const auto where = [&] { return describe(node.origins); };
  if (const auto* choice = node.as<prim::If>()) {
    with_context(where, [&] { add_branch(node, *choice, rewriter, bindings); });
  } else if (!symbols_bound(node.primitive).empty()) {
    with_context(where, [&] { add_results(node, rewriter, bindings); });
  } else {
    rewriter.begin(node);
    rewriter.replace(node,
                     with_context(where, [&] { return substitute(node.primitive, bindings); }),
                     rewriter.translate(node.inputs));
  }
}

template <class AddNode>
Graph rewrite(const Graph& graph, const Segment& segment, const Bindings& bindings,
              const AddNode& add) {
  Rewriter rewriter = Rewriter::part(graph, bindings);
  for (const ValueId input : segment.inputs) rewriter.input(std::to_string(input), input);
  for (const int position : segment.nodes) add(graph.nodes[position], rewriter);
  for (const ValueId output : segment.outputs) rewriter.output(std::to_string(output), output);
  return std::move(rewriter).finish();
}

}  // namespace

void bind_output(const Graph& graph, const Node& node, size_t index, const Shape& shape,
                 Bindings& bindings) {
  const Dims& declared = graph.type(node.outputs[index]).shape;
  for (const Symbol& symbol : symbols_bound(node.primitive)) {
    for (size_t axis = 0; axis < declared.size(); ++axis) {
      if (declared[axis] == Dim(symbol)) bindings[symbol.id] = shape[axis];
    }
  }
}

std::vector<const Type*> pointers_to(std::span<const Type> types) {
  std::vector<const Type*> pointers;
  pointers.reserve(types.size());
  for (const Type& type : types) pointers.push_back(&type);
  return pointers;
}

Graph specialize(const Graph& graph, const Segment& segment, Bindings& bindings) {
  return rewrite(graph, segment, bindings,
                 [&](const Node& node, Rewriter& rewriter) { add_node(node, rewriter, bindings); });
}

Graph extract(const Graph& graph, const Segment& segment) {
  return rewrite(graph, segment, {},
                 [](const Node& node, Rewriter& rewriter) { rewriter.copy(node); });
}

}  // namespace tenon::engine
