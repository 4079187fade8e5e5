#pragma once

#include "expr/trace.h"
#include "graph/primitives.h"
#include "tenon/op/abi.h"
#include "tenon/op/module.h"

namespace tenon::plugin {

using Attributes = prim::Custom::Attributes;

/// The C interface's number for any operation but `input`, `constant` and `cast`.
TenonOperation to_operation(expr::Op op);

/// Replays a pointwise operator on `inputs`. Throws if it is of another kind, or itself fails.
expr::Traced trace(const TenonOperator& definition, std::span<const expr::Traced> inputs,
                   const Attributes& attributes = {});

/// The expression that it is for inputs of these types.
expr::Expr to_expr(const TenonOperator& definition, std::span<const DType> inputs,
                   const Attributes& attributes = {});

}  // namespace tenon::plugin
