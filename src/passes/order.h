#pragma once

#include <vector>

#include "graph/builder.h"

namespace tenon::passes {

/// A permutation of axes, as in `Transpose`: place i holds axis order[i].
using Order = std::vector<int>;

Order identity_order(int rank);
/// [0, 2, 3, ..., 1]
Order channels_last_order(int rank);
/// [0, 1, ..., rank - 1, rank - 2]
Order matrix_transpose_order(int rank);
/// The place of each axis.
Order inverse(const Order& order);

/// One item per axis, rearranged as a `Transpose` would.
template <class T>
std::vector<T> permuted(const std::vector<T>& items, const Order& order) {
  std::vector<T> result;
  result.reserve(order.size());
  for (const int axis : order) result.push_back(items[axis]);
  return result;
}

/// `order` without the axes whose size in `shape` is 1. The rest decides where elements lie.
Order without_units(Order order, const Dims& shape);

/// Adds a `Transpose`, or a `Reshape` if no element moves.
ValueId transpose(Builder& builder, ValueId x, const Order& order);

/// A value as a transposition of another.
struct Transposed {
  ValueId source = -1;
  Order order;
};

/// Looks through a `Transpose` whose result has one reader. Without one, the order is the identity.
Transposed look_through_transpose(const Graph& graph, const Uses& uses, ValueId value);

/// Whether the type's quantisation names an axis, which a reshape cannot follow.
inline bool is_quantized_by_axis(const Type& type) {
  return type.quantization && type.quantization->axis;
}

}  // namespace tenon::passes
