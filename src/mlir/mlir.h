#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "graph/graph.h"
#include "plugin/operator_set.h"

/// The graph of primitives in MLIR's generic form, as operations named `tenon.*`.
namespace tenon::mlir {

/// Without `weights`, all but small constants are elided.
std::string write_graph(const Graph& graph, bool weights);

/// Whether `bytes` are MLIR's bytecode, or text that holds one of Tenon's graphs.
bool is_mlir(std::span<const std::byte> bytes);

/// The verified graph, as it is written. Throws `UnsupportedError` if the component that holds
/// MLIR's parser is not installed.
Graph read_graph(std::span<const std::byte> bytes, const plugin::OperatorSet& operators);

}  // namespace tenon::mlir
