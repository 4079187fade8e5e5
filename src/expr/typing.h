#pragma once

#include <span>

#include "expr/expr.h"

namespace tenon::expr {

/// The type that `op` gives on these operands. Throws `InvalidError` if it does not take them. Not
/// for `input`, `constant` and `cast`, which state their own types.
DType result_type(Op op, std::span<const DType> operands);

/// Throws `InvalidError` unless each instruction reads earlier ones, of types that it takes.
void verify(const Expr& expr);

}  // namespace tenon::expr
