#include "ops/control.h"
#include "ops/registry.h"
#include "ops/standard/cumulative.h"

namespace tenon::ops {
namespace {

/// The indices that sort a list. Equal elements keep their order.
Array sorting_order(Array list) {
  return emit_all(prim::TopK{0, list.dim(0), false}, {list})[1];
}

/// Sorts by each column in turn, from the last to the first.
Array order_of_rows(Array rows) {
  Builder& builder = rows.builder();
  const auto step = [&](Region& region, Array number, const Objects& carried) -> Turns {
    const Array order = std::get<Array>(carried[0]);
    const Array column =
        take(region.capture(rows), map([](auto turn) { return -1 - turn; }, number), 1);
    return {{take(order, sorting_order(take(column, order)))}};
  };
  const Turns all = repeat(scalar(builder, rows.dim(1)), {}, {iota(builder, rows.dim(0))}, step);
  return std::get<Array>(all.carried[0]);
}

/// Element i of the result is where i is in `order`.
Array inverse_of(Array order) {
  return emit(prim::Scatter{}, {order, order, iota(order.builder(), order.dim(0))});
}

/// int64 [rows]: 1 for a row that is not like the one before it. All NaNs are alike.
Array novelties(Array sorted) {
  const Dim first = min(sorted.dim(0), 1);
  const Dim others = sorted.dim(0) - first;
  const auto differs = [](auto a, auto b) {
    return cast((a != b) & !(is_nan(a) & is_nan(b)), DType::i64);
  };
  const Array changes =
      sum(map(differs, slice(sorted, 0, {0, others}), slice(sorted, 0, {first, others})), 1);
  return pad(map([](auto count) { return min(count, 1); }, changes), 0, first, 0, 1);
}

Arrays unique(const Context& node) {
  Array x = node.input(0);
  if (!node.has("axis")) x = reshape(x, {x.size()});
  const int axis = node.axis(x.rank(), 0);
  const Array rows = flatten(move_axis(x, axis, 0), 1);
  const Array order = order_of_rows(rows);
  const Array is_new = novelties(take(rows, order));

  const Array starts = squeeze(emit(prim::NonZero{Symbol::fresh("unique")}, {is_new}), {0});
  const Array ends =
      slice(concat({starts, sizes(node.builder(), {x.dim(axis)})}, 0), 0, {1, starts.dim(0)});
  Array counts = ends - starts;
  Array firsts = take(order, starts);
  Array groups =
      take(map([](auto count) { return count - 1; }, cumulative_sum(is_new, 0)), inverse_of(order));
  if (!node.flag("sorted", true)) {
    const Array by_appearance = sorting_order(firsts);
    counts = take(counts, by_appearance);
    firsts = take(firsts, by_appearance);
    groups = take(inverse_of(by_appearance), groups);
  }
  return {take(x, firsts, axis), firsts, groups, counts};
}

TENON_OPERATOR(kOnnx, "Unique", 11, unique);

}  // namespace
}  // namespace tenon::ops
