#pragma once

#include "graph/graph.h"
#include "tenon/engine.h"

namespace tenon::engine {

/// Throws unless `inputs` are exactly what the graph takes. Returns the symbols that they bind.
Bindings check_inputs(const Graph& graph, const Tensors& inputs);

/// Throws unless `out` names outputs of the graph, in usable memory that no two of them share.
void check_buffers(const Graph& graph, const Tensors& out);

/// Throws unless each tensor is on the host or on `device`. Returns whether any is on a GPU. `role`
/// is "input" or "output".
bool check_devices(std::string_view role, const Tensors& tensors, Device device);

/// Throws unless the caller's buffer for an output has this type and shape.
void check_fit(std::string_view name, const Tensor& buffer, DType dtype, const Shape& shape);

/// Whether two tensors have a byte in common.
bool overlap(const Tensor& a, const Tensor& b);

}  // namespace tenon::engine
