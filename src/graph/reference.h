#pragma once

#include <span>

#include "graph/graph.h"

namespace tenon {

/// The plain implementation of a primitive, in every type: for constant folding, for cases that
/// have no kernel, and as the right answer in tests. Attributes and `types` (the inputs') must be
/// free of symbols. It takes all primitives but `Bind`, `If` and `Loop`. Floats accumulate in
/// double.
std::vector<Tensor> evaluate(const Primitive& primitive, std::span<const Type* const> types,
                             std::span<const Tensor> inputs);

/// Runs a node of `graph` that has no subgraph. A `Bind` adds its symbols to `bindings`.
std::vector<Tensor> evaluate(const Graph& graph, const Node& node, std::span<const Tensor> inputs,
                             Bindings& bindings);

/// Whether an `If` with this condition takes its first branch.
bool is_true(const Tensor& condition);

/// Runs any graph, node by node, on the plain implementations.
std::vector<Tensor> evaluate(const Graph& graph, std::span<const Tensor> inputs,
                             Bindings bindings = {});

}  // namespace tenon
