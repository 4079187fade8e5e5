#pragma once

#include "passes/order.h"

namespace tenon::passes {

/// Orders of a reshape's operand and result under which both have their elements in one sequence.
struct ReshapeOrders {
  Order operand;
  Order result;
};

/// The orders that are closest to `stored`, the one that the operand has now. No element has to
/// move if the reshape only splits axes, merges neighbours in memory, or adds and drops 1s.
/// Otherwise the innermost axis stays innermost, so a channel shuffle stays channels last.
ReshapeOrders reshape_orders(const Dims& from, const Dims& to, const Order& stored);

}  // namespace tenon::passes
