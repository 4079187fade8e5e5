#pragma once

#include <functional>
#include <span>

#include "graph/backend.h"

namespace tenon {

/// Runs a loop's body on its inputs. The first result, the condition, must be on the host.
using Turn = std::function<std::vector<Tensor>(std::span<const Tensor> inputs)>;

/// Drives a `Loop`, on any device, and gives its results. The first two inputs are on the host.
/// Before each turn, the loop's symbols in `bindings` are set from the carried values.
std::vector<Tensor> take_turns(const prim::Loop& loop, std::span<const Tensor> inputs,
                               Bindings& bindings, Workspace& workspace, const Turn& turn);

}  // namespace tenon
