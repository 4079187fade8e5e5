#include "cuda/plan/division.h"

#include <algorithm>
#include <map>
#include <set>

#include "cuda/plan/storage.h"
#include "graph/epilogue.h"
#include "graph/rewriter.h"

namespace tenon::cuda {
namespace {

using namespace prim;  // NOLINT(google-build-using-namespace)

bool is_addressing(const Node& node) {
  return is_any_of<Reshape, Transpose, Slice, Broadcast, Annotate, Assume, Concat>(node);
}

bool is_layer(const Node& node) {
  return is_any_of<Conv, MatMul, Pool, Reduce, Normalize, Attention>(node);
}

bool can_be_in_part(const Node& node) {
  return is_addressing(node) || is_layer(node) ||
         is_any_of<Map, Softmax, Pad, Gather, Scatter, Resize, TopK, Sizes, Iota, BitCast>(node);
}

/// By value, whether it follows from shapes and constants. Each part works those out for itself.
std::vector<bool> values_to_fold(const Graph& graph) {
  std::vector<bool> folded;
  folded.reserve(graph.values.size());
  for (const Value& value : graph.values) folded.push_back(value.constant.has_value());
  for (const Node& node : graph.nodes) {
    const bool folds = std::ranges::all_of(node.inputs, [&](ValueId x) { return folded[x]; });
    for (const ValueId output : node.outputs) folded[output] = folds;
  }
  return folded;
}

/// Whether storing the value densely could take a step that the whole graph does without.
bool lies_in_strides(const Graph& graph, const Uses& uses, ValueId value) {
  const std::optional<int> reader = uses.sole_reader(value);
  return is_any_of<Transpose, Slice, Broadcast>(*graph.producer(value)) ||
         (reader && is_any_of<Transpose, Reshape>(graph.nodes[*reader]));
}

/// The position of each part's first node, and then the end. Each part is as long as a thread can
/// plan while the GPU runs those before it.
std::vector<int> find_cuts(const Graph& graph, const Uses& uses, const std::vector<bool>& folded) {
  // A small step takes about 22 microseconds to plan, and an H200 about 3 to run.
  constexpr int kRunsPerPlanning = 7;
  constexpr int kLeastSteps = 2;
  std::vector<int> cuts{0};
  int steps = 0;
  int steps_at_next_cut = kLeastSteps;
  int earliest_cut = 0;
  for (int position = 0; position < std::ssize(graph.nodes); ++position) {
    const Node& node = graph.nodes[position];
    if (folded[node.outputs[0]]) continue;
    if (is_layer(node) && position >= earliest_cut && steps >= steps_at_next_cut) {
      cuts.push_back(position);
      steps_at_next_cut = steps + kLeastSteps + steps / kRunsPerPlanning;
    }
    if (position > 0 && epilogue_of(graph, uses, position - 1) != nullptr &&
        !is_addressing(graph.nodes[position - 1])) {
      continue;
    }
    if (!is_addressing(node)) ++steps;
    // These may be computed in the kernel of the next node.
    if (is_any_of<Map, Softmax>(node)) earliest_cut = std::max(earliest_cut, position + 2);
    for (const ValueId value : node.outputs) {
      if (uses.readers(value).empty() || !lies_in_strides(graph, uses, value)) continue;
      earliest_cut = std::max(earliest_cut, uses.readers(value).back() + 1);
    }
  }
  cuts.push_back(static_cast<int>(graph.nodes.size()));
  return cuts;
}

class Divider {
 public:
  Divider(const Graph& graph, Precision precision)
      : graph_(graph),
        uses_(graph),
        folded_(values_to_fold(graph)),
        halved_(values_to_halve(graph, precision)),
        cuts_(find_cuts(graph, uses_, folded_)) {}

  std::optional<Division> divide() && {
    if (cuts_.size() <= 2) return std::nullopt;
    for (int64_t i = 0; i < std::ssize(graph_.inputs); ++i) {
      add_handover(graph_.inputs[i].value, {.kind = Buffer::Kind::input, .position = i});
    }
    for (size_t i = 0; i + 1 < cuts_.size(); ++i) add_part({cuts_[i], cuts_[i + 1]});
    return std::move(division_);
  }

 private:
  /// From the part in the making.
  BufferId add_handover(ValueId value, Buffer buffer) {
    const Type& type = graph_.type(value);
    const bool halved = halved_[value] && buffer.kind == Buffer::Kind::temporary;
    const int64_t part = std::ssize(division_.parts);
    const auto id = static_cast<BufferId>(division_.handovers.size());
    division_.handovers.push_back(
        {std::move(buffer), halved ? DType::f16 : type.dtype, type.shape, {part, part + 1}});
    handover_of_.emplace(value, id);
    return id;
  }

  /// The last part also gives the outputs that no step computes.
  std::vector<std::pair<ValueId, BufferId>> add_results(Interval nodes) {
    std::vector<std::pair<ValueId, BufferId>> results;
    for (int64_t i = 0; i < std::ssize(graph_.outputs); ++i) {
      const ValueId value = graph_.outputs[i].value;
      const int producer = graph_.values[value].producer;
      const int position = producer < 0 || folded_[value] ? cuts_.back() - 1 : producer;
      if (position < nodes.begin || position >= nodes.end) continue;
      results.emplace_back(value,
                           add_handover(value, {.kind = Buffer::Kind::output, .position = i}));
    }
    for (int64_t position = nodes.begin; position < nodes.end; ++position) {
      for (const ValueId value : graph_.nodes[position].outputs) {
        const std::vector<int>& readers = uses_.readers(value);
        if (folded_[value] || uses_.is_output(value) || readers.empty()) continue;
        if (readers.back() >= nodes.end) results.emplace_back(value, add_handover(value, {}));
      }
    }
    return results;
  }

  void add_part(Interval nodes) {
    const std::vector<std::pair<ValueId, BufferId>> results = add_results(nodes);
    std::set<ValueId> needed;
    for (const auto& [value, handover] : results) needed.insert(value);
    std::set<int64_t> positions;
    for (int64_t position = nodes.end - 1; position >= 0; --position) {
      const Node& node = graph_.nodes[position];
      if (position < nodes.begin && !folded_[node.outputs[0]]) continue;
      size_t wanted = 0;
      for (const ValueId output : node.outputs) wanted += needed.erase(output);
      if (wanted == 0) continue;
      positions.insert(position);
      needed.insert(node.inputs.begin(), node.inputs.end());
    }

    Division::Part part;
    Rewriter rewriter = Rewriter::part(graph_, {});
    for (const ValueId value : needed) {
      if (folded_[value]) continue;
      rewriter.input({}, value);
      part.ports.push_back(handover_of_.at(value));
    }
    for (const int64_t position : positions) rewriter.copy(graph_.nodes[position]);
    for (const auto& [value, handover] : results) {
      rewriter.output({}, value);
      part.ports.push_back(handover);
    }
    part.graph = std::move(rewriter).finish();
    for (const BufferId id : part.ports) {
      division_.handovers[id].life.end = std::ssize(division_.parts) + 1;
      part.port_types.push_back(division_.handovers[id].dtype);
    }
    division_.parts.push_back(std::move(part));
  }

  const Graph& graph_;
  Uses uses_;
  std::vector<bool> folded_;
  std::vector<bool> halved_;
  std::vector<int> cuts_;
  std::map<ValueId, BufferId> handover_of_;
  Division division_;
};

}  // namespace

std::optional<Division> divide(const Graph& graph, Precision precision) {
  if (!std::ranges::all_of(graph.nodes, can_be_in_part)) return std::nullopt;
  return Divider(graph, precision).divide();
}

Graph with_sizes(const Graph& graph, const Bindings& bindings) {
  Rewriter rewriter = Rewriter::part(graph, bindings);
  for (const Port& port : graph.inputs) rewriter.input(port.name, port.value);
  for (const Node& node : graph.nodes) rewriter.copy(node);
  for (const Port& port : graph.outputs) rewriter.output(port.name, port.value);
  return std::move(rewriter).finish();
}

}  // namespace tenon::cuda
