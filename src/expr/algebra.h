#pragma once

#include <vector>

#include "expr/expr.h"

namespace tenon::expr {

/// Marks the instructions whose last bit matters: those that lead to a rounding, a cast or a
/// comparison, or to the edge of a function's domain, as in log(1 - x + 1e-12).
std::vector<bool> find_exact(const Expr& expr, bool result_is_exact);

/// An expression that is equal but for float32 rounding, and cheaper: constant steps collapse into
/// one multiply-add, no constant is a divisor, and small powers are products. Exact instructions
/// stay as they are, and so does a very long expression.
Expr simplify(const Expr& expr, const std::vector<bool>& exact);

}  // namespace tenon::expr
