#include "passes/reshape_orders.h"

#include <algorithm>

namespace tenon::passes {
namespace {

/// The axes of a shape that are not 1, and for each the products of those before and from it on.
struct Factors {
  Order axes;
  Dims before;
  Dims from;

  explicit Factors(const Dims& shape)
      : axes(without_units(identity_order(static_cast<int>(shape.size())), shape)),
        before(axes.size() + 1, 1),
        from(axes.size() + 1, 1) {
    for (size_t i = 0, j = axes.size(); j > 0; ++i, --j) {
      before[i + 1] = before[i] * shape[axes[i]];
      from[j - 1] = from[j] * shape[axes[j - 1]];
    }
  }

  int count() const { return static_cast<int>(axes.size()); }
  Order between(int begin, int end) const { return {axes.begin() + begin, axes.begin() + end}; }
};

/// Runs of axes, on both sides of a reshape, that hold the same elements.
struct Group {
  Order operand;
  Order result;
};

// The totals are equal, so a cut needs a proof on one side of it only. That gets past a dimension
// that was written as -1.
std::vector<Group> find_groups(const Factors& operand, const Factors& result) {
  std::vector<Group> groups;
  int operand_begin = 0;
  int result_begin = 0;
  for (int i = 1; i < operand.count(); ++i) {
    for (int j = result_begin + 1; j < result.count(); ++j) {
      if (operand.before[i] != result.before[j] && operand.from[i] != result.from[j]) continue;
      groups.push_back({operand.between(operand_begin, i), result.between(result_begin, j)});
      operand_begin = i;
      result_begin = j;
      break;
    }
  }
  groups.push_back({operand.between(operand_begin, operand.count()),
                    result.between(result_begin, result.count())});
  return groups;
}

/// Adds the axes of size 1, where they make one of the usual orders or else outermost.
Order with_units(const Order& axes, const Dims& shape) {
  const int rank = static_cast<int>(shape.size());
  for (const Order& usual : {identity_order(rank), channels_last_order(rank)}) {
    if (without_units(usual, shape) == axes) return usual;
  }
  Order order = identity_order(rank);
  std::erase_if(order, [&](int axis) { return shape[axis] != 1; });
  order.insert(order.end(), axes.begin(), axes.end());
  return order;
}

}  // namespace

ReshapeOrders reshape_orders(const Dims& from, const Dims& to, const Order& stored) {
  if (std::ranges::is_sorted(stored)) return {stored, identity_order(static_cast<int>(to.size()))};

  std::vector<Group> groups = find_groups(Factors(from), Factors(to));
  const Order places = inverse(stored);
  std::ranges::sort(groups, {}, [&](const Group& group) {
    int innermost = -1;
    for (const int axis : group.operand) innermost = std::max(innermost, places[axis]);
    return innermost;
  });

  Group all;
  for (const Group& group : groups) {
    all.operand.insert(all.operand.end(), group.operand.begin(), group.operand.end());
    all.result.insert(all.result.end(), group.result.begin(), group.result.end());
  }
  return {with_units(all.operand, from), with_units(all.result, to)};
}

}  // namespace tenon::passes
