#pragma once

#include "expr/expr.h"
#include "tenon/tensor.h"

namespace tenon::expr {

/// Every value of an 8- or 16-bit type, in the order of their bits.
Tensor every_value(DType dtype);

/// An expression of one input on each of `values`, in plain C++.
Tensor tabulate(const Expr& expr, const Tensor& values);

inline Tensor tabulate(const Expr& expr, DType input) {
  return tabulate(expr, every_value(input));
}

}  // namespace tenon::expr
