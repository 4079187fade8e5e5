#pragma once

#include <span>

#include "graph/graph.h"

namespace tenon::engine {

/// Runs a node of `graph` on the plain implementations, and adds the symbols that it binds. It
/// takes a node that has no symbols in its attributes, and is not an `If`.
std::vector<Tensor> run_on_host(const Graph& graph, const Node& node,
                                std::span<const Tensor> inputs, Bindings& bindings);

/// Whether an `If` with this condition takes its first branch.
bool is_true(const Tensor& condition);

/// Adds the symbols that `node` binds, given the shape that its output `index` turned out to have.
void bind_output(const Graph& graph, const Node& node, size_t index, const Shape& shape,
                 Bindings& bindings);

}  // namespace tenon::engine
