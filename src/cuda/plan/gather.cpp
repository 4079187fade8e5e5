// Gather and Scatter.

#include "base/fail.h"
#include "cuda/kernels/addressing_sizes.h"
#include "cuda/plan/arrange.h"
#include "cuda/plan/compose.h"
#include "cuda/plan/primitives.h"
#include "cuda/plan/sort.h"

namespace tenon::cuda {
namespace {

using Kind = prim::Gather::Kind;

/// All kinds in one form. The table is [outer..., indexed..., inner..., column], what is taken from
/// it [outer..., points..., inner..., column], and the indices are [outer..., points..., inner...,
/// coordinate].
struct Indexing {
  Indexing(const prim::Gather& gather, const View& whole, const View& given)
      : table(whole), indices(given), outer(gather.axis) {
    if (gather.kind == Kind::elements) {
      for (int axis = 0; axis < table.rank(); ++axis) {
        if (axis != outer) table = sliced(table, axis, 0, given.shape[axis]);
      }
    } else if (gather.kind == Kind::points) {
      indexed = narrow(given.shape.back());
      points = given.rank() - 1 - outer;
    } else {
      points = given.rank();
      indices = repeated_along(indices, 0, std::span(table.shape).first(outer));
    }
    if (gather.kind != Kind::points) indices = with_one_column(indices);
    has_columns = gather.kind != Kind::elements && outer + indexed < table.rank();
    table = with_columns(table);
    if (gather.kind != Kind::elements) {
      const auto inner = std::span(table.shape).first(table.rank() - 1).subspan(outer + indexed);
      indices = repeated_along(indices, outer + points, inner);
    }
  }

  View with_columns(const View& view) const { return has_columns ? view : with_one_column(view); }

  GatherSizes sizes() const {
    return {narrow(count_between(table.shape, outer, outer + indexed)),
            narrow(count_between(indices.shape, outer, outer + points)),
            narrow(count_between(table.shape, outer + indexed, table.rank() - 1))};
  }

  /// Appends the sizes of the indexed axes to a call that checks indices against them.
  Step checking(std::string kernel, Call call) const {
    const auto limits = std::span(table.shape).subspan(outer, indexed);
    for (const int64_t size : limits) call.size(size);
    return {std::move(kernel), std::move(call), 0,
            fmt::format("the index {{}} is out of range for an axis of size {}",
                        fmt::join(limits, " or "))};
  }

  View table;
  View indices;
  /// Numbers of axes.
  int outer;
  int indexed = 1;
  int points = 1;
  bool has_columns = false;
};

/// Copies the part of a table that a scatter of elements cannot reach, and returns the rest of the
/// output.
View copy_margins(Planner& planner, View table, View output, const Shape& reach, int scattered) {
  for (int axis = 0; axis < table.rank(); ++axis) {
    if (axis == scattered) continue;
    const int64_t margin = table.shape[axis] - reach[axis];
    planner.copy(sliced(table, axis, reach[axis], margin),
                 sliced(output, axis, reach[axis], margin));
    table = sliced(table, axis, 0, reach[axis]);
    output = sliced(output, axis, 0, reach[axis]);
  }
  return output;
}

}  // namespace

void plan_node(Planner& planner, const Node& node, const prim::Gather& gather) {
  const View table = planner.input(node.inputs[0]);
  const Indexing indexing(gather, table, planner.input(node.inputs[1]));
  const Sink sink =
      planner.sink().arranged([&](const View& view) { return indexing.with_columns(view); });
  const int count = indexing.has_columns ? columns_at_once(planner, {&indexing.table, 1}) : 1;
  Call call = planner.call("gather.cuh", fmt::format("gather<{}>", count));
  call.source(Pointwise::of(indexing.table)).source(Pointwise::of(indexing.indices));
  cover(planner, call.sink(sink).sizes(indexing.sizes()), sink.output, count);
  planner.emit(indexing.checking("gather", std::move(call)));
}

void plan_node(Planner& planner, const Node& node, const prim::Scatter& scatter) {
  const View table = planner.input(node.inputs[0]);
  const View indices = planner.input(node.inputs[1]);
  const View updates = planner.input(node.inputs[2]);
  View output = planner.output(node.outputs[0], Layout::any);
  if (updates.size() == 0) return planner.copy(table, output);
  if (scatter.where.kind == Kind::elements) {
    output = copy_margins(planner, table, output, indices.shape, scatter.where.axis);
  }

  const Indexing indexing(scatter.where, table, indices);
  // Moves so many axes after the outer ones behind the inner ones.
  const auto inner_first = [&](const View& view, int axes) {
    const View moved = moving_last(indexing.outer, indexing.outer + axes)(view);
    return moving_last(view.rank() - axes - 1, view.rank() - axes)(moved);
  };
  const GatherSizes sizes = indexing.sizes();
  const View points = inner_first(indexing.indices, indexing.points);
  const int64_t count = count_between(points.shape, 0, points.rank() - 1);
  const View targets = planner.temporary(DType::i32, {count / sizes.points, sizes.points});
  Call find = planner.call("gather.cuh", "find_targets");
  cover(planner, find.source(Pointwise::of(points)).writes(targets), targets, 1);
  planner.emit(indexing.checking("scatter targets", std::move(find)));
  const View sorted = emit_sort(planner, Pointwise::of(targets), sizes.points, false);

  constexpr std::array kCombines{"replace", "add", "multiply", "max", "min"};
  output = inner_first(indexing.with_columns(output), indexing.indexed);
  const int columns = indexing.has_columns ? columns_at_once(planner, {&output, 1}) : 1;
  Call call =
      planner.call("gather.cuh", fmt::format("scatter<{}, Combine::{}>", columns,
                                             kCombines.at(static_cast<size_t>(scatter.combine))));
  call.source(Pointwise::of(inner_first(indexing.table, indexing.indexed))).reads(sorted);
  call.source(Pointwise::of(inner_first(indexing.with_columns(updates), indexing.points)));
  cover(planner, call.sink(storing(output)).sizes(sizes), output, columns);
  planner.emit({"scatter", std::move(call)});
}

}  // namespace tenon::cuda
