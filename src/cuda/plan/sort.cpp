// Sorting, and TopK.

#include "cuda/plan/sort.h"

#include <algorithm>
#include <bit>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "cuda/kernels/sort_sizes.h"
#include "cuda/plan/arrange.h"
#include "cuda/plan/compose.h"
#include "cuda/plan/primitives.h"

namespace tenon::cuda {
namespace {

View room_for(Planner& planner, const Runs& runs) {
  return planner.temporary(DType::i64, {runs.rows, runs.in_row(), runs.kept, 2});
}

}  // namespace

View emit_sort(Planner& planner, const Pointwise& input, int64_t count, bool descending) {
  const View guide = input.views().front();
  const int length = narrow(guide.shape.back());
  const auto runs_of = [&](int64_t span) {
    return Runs{narrow(guide.size() / length), length, narrow(span), narrow(std::min(span, count))};
  };
  Runs runs = runs_of(std::bit_ceil<uint32_t>(std::min(length, kSortedAtOnce)));
  View entries = room_for(planner, runs);
  Call sort = planner.call("sort.cuh", fmt::format("sort_runs<{}>", descending));
  sort.source(input).writes(entries).sizes(runs);
  sort.threads = kSortedAtOnce / 2;
  sort.grid[0] = divide_up(int64_t{runs.rows} * runs.in_row(), kSortedAtOnce / runs.span);
  planner.emit({"sort", std::move(sort)});

  // A generic plan merges at least once, so that it has the kernel which longer rows will need.
  for (bool due = !planner.exact(); due || runs.in_row() > 1; due = false) {
    const Runs merged = runs_of(std::min<int64_t>(int64_t{runs.span} * kMergedAtOnce, length));
    const View next = room_for(planner, merged);
    Call merge = planner.call("sort.cuh", "merge_runs");
    merge.reads(entries).sizes(runs).writes(next).sizes(merged);
    cover(planner, merge, entries, 2);
    planner.emit({"merge", std::move(merge)});
    runs = merged;
    entries = next;
  }
  return entries;
}

void plan_node(Planner& planner, const Node& node, const prim::TopK& top) {
  const Arrangement arrange = moving_last(top.axis, top.axis + 1);
  const Pointwise input = planner.source(node.inputs[0]).arranged(arrange);
  const View entries = emit_sort(planner, input, top.count.value(), top.largest);
  const View values = arrange(planner.output(node.outputs[0], Layout::any));
  const View positions = arrange(planner.output(node.outputs[1], Layout::any));
  Call call = planner.call("sort.cuh", "take_sorted");
  call.source(input).reads(entries).sink(storing(values)).sink(storing(positions));
  cover(planner, call, values, 1);
  planner.emit({"topk", std::move(call)});
}

}  // namespace tenon::cuda
