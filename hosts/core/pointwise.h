#pragma once

#include "core/operands.h"
#include "expr/expr.h"

namespace tenon::hosts {

/// A pointwise operator, traced for the types and attributes of a site.
expr::Expr to_expr(const Site& site);

/// The shape to which the operands broadcast, as in NumPy. Throws if they provably cannot.
Dims broadcast_shape(const Operands& operands);

/// The strides with which a dense array of shape `from` is read as one of shape `to`.
Shape strides_as(const Shape& from, const Shape& to);

std::unique_ptr<const Node> make_pointwise_node(const Site& site);

}  // namespace tenon::hosts
