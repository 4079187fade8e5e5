#pragma once

#include <cstddef>

#include "graph/graph.h"
#include "plugin/operator_set.h"
#include "plugin/signature.h"

namespace tenon::plugin {

/// The node for a kernel and these inputs, with the kernel validated and initialised.
prim::Custom make_custom(const op::Definition& definition, prim::Custom::Attributes attributes,
                         const std::vector<Operand>& operands, Device device = {});

/// The private state of a node's kernel. It may be empty.
std::vector<std::byte> save_state(const prim::Custom& custom);

/// Makes `custom.kernel` again, from the other fields, the node's inputs (their types, and their
/// elements where they are constants) and what `save_state` gave. Throws `UnsupportedError`,
/// "needs plugin X version N", unless `operators` has exactly that version.
void restore(prim::Custom& custom, std::span<const Value* const> inputs,
             std::span<const std::byte> state, const OperatorSet& operators);

/// The node that `restore` would give, but initialised afresh, and with results and symbols of its
/// own. Those of `custom` are not read.
prim::Custom remake(const prim::Custom& custom, std::span<const Value* const> inputs,
                    const OperatorSet& operators);

}  // namespace tenon::plugin
