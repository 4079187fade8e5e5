// Nms and NonZero, in the form that `bounded_graph` gives them.

#include <algorithm>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "cuda/kernels/sort_sizes.h"
#include "cuda/plan/arrange.h"
#include "cuda/plan/compose.h"
#include "cuda/plan/primitives.h"
#include "cuda/plan/sort.h"

namespace tenon::cuda {
namespace {

/// Every block adds up the counts of those before it.
constexpr int64_t kMostCountingBlocks = 1024;

Call selection_call(const Planner& planner, std::string function, int64_t blocks) {
  Call call = planner.call("select.cuh", std::move(function));
  call.threads = kSelectionThreads;
  call.grid[0] = narrow(blocks);
  return call;
}

}  // namespace

Graph bounded_graph(const Node& node, std::span<const Type> inputs) {
  const bool is_nms = node.as<prim::Nms>() != nullptr;
  const int64_t room = is_nms ? 3 * element_count(to_shape(inputs[1].shape))
                              : inputs[0].rank() * element_count(to_shape(inputs[0].shape));
  Graph graph;
  Node& bounded = graph.nodes.emplace_back(Node{node.primitive, {}, {}, node.origins});
  const auto add = [&](const Type& type, int producer, std::string name, std::vector<ValueId>& ids,
                       std::vector<Port>& ports) {
    ids.push_back(static_cast<ValueId>(graph.values.size()));
    ports.push_back({std::move(name), ids.back()});
    graph.values.push_back({type, {}, producer});
  };
  for (const Type& type : inputs) {
    add(type, -1, fmt::format("x{}", graph.inputs.size()), bounded.inputs, graph.inputs);
  }
  add({DType::i64, {room}}, 0, "result", bounded.outputs, graph.outputs);
  add({DType::i64, {}}, 0, "count", bounded.outputs, graph.outputs);
  return graph;
}

void plan_node(Planner& planner, const Node& node, const prim::NonZero& /*non_zero*/) {
  const Shape shape = planner.shape(node.inputs[0]);
  const Pointwise flags =
      converted(planner.source(node.inputs[0]), DType::boolean).arranged(with_one_column);
  const int64_t size = element_count(shape);
  const int64_t share =
      round_up(std::max<int64_t>(divide_up(size, kMostCountingBlocks), 1), kSelectionThreads);
  const int64_t blocks = std::max<int64_t>(divide_up(size, share), 1);
  const View counts = planner.temporary(DType::i32, {blocks});

  Call count = selection_call(planner, "count_flags", blocks);
  count.source(flags).size(size).size(share).writes(counts);
  planner.emit({"nonzero count", std::move(count)});
  Call list = selection_call(planner, "list_flags", blocks);
  list.source(flags).size(size).size(share).reads(counts);
  for (const ValueId output : node.outputs) list.writes(planner.output(output, Layout::dense));
  for (auto axis = shape.rbegin(); axis != shape.rend(); ++axis) list.size(*axis);
  planner.emit({"nonzero", std::move(list)});
}

void plan_node(Planner& planner, const Node& node, const prim::Nms& nms) {
  const View triples = planner.output(node.outputs[0], Layout::dense);
  const View total = planner.output(node.outputs[1], Layout::dense);
  if (triples.size() == 0) {
    return planner.copy(planner.constant(Tensor::from<int64_t>({}, {0})), total);
  }
  const Shape shape = planner.shape(node.inputs[1]);
  const int64_t rows = shape[0] * shape[1];
  const Pointwise scores = converted(planner.source(node.inputs[1]), DType::f32);
  const View sorted = emit_sort(planner, scores, shape[2], true);
  const View kept = planner.temporary(DType::i32, shape);
  const View counts = planner.temporary(DType::i32, {rows});

  Call suppress = selection_call(
      planner, fmt::format("suppress<{}, {}>", nms.centered, node.inputs.size() == 5), rows);
  suppress.source(converted(planner.source(node.inputs[0]), DType::f32))
      .source(scores)
      .reads(sorted);
  // Without a score threshold, the last input stands in its place and is ignored.
  for (const ValueId limit : {node.inputs[2], node.inputs[3], node.inputs.back()}) {
    suppress.reads(planner.input(limit));
  }
  suppress.size(shape[1]).writes(kept).writes(counts);
  planner.emit({"nms", std::move(suppress)});

  Call list = selection_call(planner, "list_boxes", rows);
  list.reads(kept).reads(counts).size(shape[1]).size(shape[2]).writes(triples).writes(total);
  planner.emit({"nms list", std::move(list)});
}

}  // namespace tenon::cuda
