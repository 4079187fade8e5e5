#include "passes/order.h"

#include <algorithm>
#include <numeric>

#include "passes/queries.h"

namespace tenon::passes {

Order identity_order(int rank) {
  Order order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Order channels_last_order(int rank) {
  Order order = identity_order(rank);
  if (rank > 2) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

Order matrix_transpose_order(int rank) {
  Order order = identity_order(rank);
  std::swap(order[rank - 2], order[rank - 1]);
  return order;
}

Order inverse(const Order& order) {
  Order places(order.size());
  for (int place = 0; place < std::ssize(order); ++place) places[order[place]] = place;
  return places;
}

Order without_units(Order order, const Dims& shape) {
  std::erase_if(order, [&](int axis) { return shape[axis] == 1; });
  return order;
}

ValueId transpose(Builder& builder, ValueId x, const Order& order) {
  if (std::ranges::is_sorted(order)) return x;
  const Type type = builder.type(x);
  if (!is_quantized_by_axis(type) && std::ranges::is_sorted(without_units(order, type.shape))) {
    return builder.add(prim::Reshape{permuted(type.shape, order)}, {x});
  }
  return builder.add(prim::Transpose{order}, {x});
}

Transposed look_through_transpose(const Graph& graph, const Uses& uses, ValueId value) {
  if (const Node* node = feeder<prim::Transpose>(graph, uses, value)) {
    return {node->inputs[0], node->as<prim::Transpose>()->order};
  }
  return {value, identity_order(graph.type(value).rank())};
}

}  // namespace tenon::passes
