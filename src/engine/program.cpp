#include "engine/program.h"

#include <algorithm>
#include <set>

#include "base/arithmetic.h"
#include "graph/custom_kernel.h"

namespace tenon::engine {
namespace {

/// What can be worked out from shapes and constants, before any data is seen.
struct Foresight {
  /// By value.
  std::vector<bool> known;
  /// The positions of the nodes that need data to choose a shape or a path.
  std::vector<int> cuts;
};

Foresight foresee(const Graph& graph, const std::vector<bool>& known_inputs);

bool is_always_cut(const Node& node) {
  return node.as<prim::Loop>() != nullptr || node.as<prim::Seed>() != nullptr;
}

/// An `If` can be replaced by a branch if its condition is known and neither branch has a cut.
/// Returns whether that is so, and then marks the results that both branches know.
bool foresee_branches(const Node& node, const prim::If& choice, std::vector<bool>& known) {
  if (!known[node.inputs[0]]) return false;
  std::vector<bool> captures;
  for (size_t i = 1; i < node.inputs.size(); ++i) captures.push_back(known[node.inputs[i]]);
  const Foresight first = foresee(*choice.then_branch, captures);
  const Foresight second = foresee(*choice.else_branch, captures);
  if (!first.cuts.empty() || !second.cuts.empty()) return false;
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    known[node.outputs[i]] = first.known[choice.then_branch->outputs[i].value] &&
                             second.known[choice.else_branch->outputs[i].value];
  }
  return true;
}

Foresight foresee(const Graph& graph, const std::vector<bool>& known_inputs) {
  Foresight result;
  std::vector<bool>& known = result.known;
  for (const Value& value : graph.values) known.push_back(value.constant.has_value());
  for (size_t i = 0; i < graph.inputs.size(); ++i) known[graph.inputs[i].value] = known_inputs[i];

  for (int position = 0; position < std::ssize(graph.nodes); ++position) {
    const Node& node = graph.nodes[position];
    if (const auto* choice = node.as<prim::If>()) {
      if (!foresee_branches(node, *choice, known)) result.cuts.push_back(position);
    } else if (!is_always_cut(node) && runs_on_host(node.primitive) &&
               std::ranges::all_of(node.inputs, [&](ValueId input) { return known[input]; })) {
      for (const ValueId output : node.outputs) known[output] = true;
    } else if (is_always_cut(node) || !symbols_bound(node.primitive).empty()) {
      result.cuts.push_back(position);
    }
  }
  return result;
}

std::vector<int64_t> free_symbols(const Graph& graph, const Segment& segment) {
  std::vector<int64_t> ids;
  for (const ValueId input : segment.inputs) {
    for (const Dim& dim : graph.type(input).shape) dim.collect_symbols(ids);
  }
  std::set<int64_t> free(ids.begin(), ids.end());
  std::set<int64_t> bound;
  for (const int position : segment.nodes) {
    const Primitive& primitive = graph.nodes[position].primitive;
    for (const Symbol& symbol : symbols_bound(primitive)) bound.insert(symbol.id);
    for (const int64_t id : symbols_used(primitive)) {
      if (!bound.contains(id)) free.insert(id);
    }
  }
  return {free.begin(), free.end()};
}

/// The segment that gives `outputs` and binds the symbols of the nodes in `range`.
Segment make_segment(const Graph& graph, const std::vector<bool>& known, Interval range,
                     std::vector<ValueId> outputs) {
  Segment segment;
  std::set<ValueId> needed;
  // The nodes before the range that are repeated here.
  std::set<int> earlier;
  const auto need = [&](ValueId value) {
    needed.insert(value);
    const int producer = graph.values[value].producer;
    if (known[value] && producer >= 0 && producer < range.begin) earlier.insert(producer);
  };
  const auto add = [&](int position) {
    const Node& node = graph.nodes[position];
    segment.nodes.push_back(position);
    for (const ValueId output : node.outputs) needed.erase(output);
    std::ranges::for_each(node.inputs, need);
  };
  std::ranges::for_each(outputs, need);
  for (auto position = static_cast<int>(range.end) - 1; position >= range.begin; --position) {
    const Node& node = graph.nodes[position];
    const auto is_needed = [&](ValueId value) { return needed.contains(value); };
    if (!symbols_bound(node.primitive).empty() || std::ranges::any_of(node.outputs, is_needed))
      add(position);
  }
  while (!earlier.empty()) add(earlier.extract(std::prev(earlier.end())).value());
  std::ranges::reverse(segment.nodes);
  for (const ValueId value : needed) {
    if (graph.constant(value) == nullptr) segment.inputs.push_back(value);
  }
  segment.outputs = std::move(outputs);
  segment.symbols = free_symbols(graph, segment);
  return segment;
}

}  // namespace

Program::Program(const Graph& source) : graph(source) {
  const auto [known, cuts] = foresee(graph, std::vector<bool>(graph.inputs.size(), false));
  const auto start_of = [&](size_t stage) { return stage == 0 ? 0 : cuts[stage - 1] + 1; };

  std::vector<ValueId> results;
  results.reserve(graph.outputs.size());
  for (const Port& port : graph.outputs) results.push_back(port.value);
  last = make_segment(graph, known, {start_of(cuts.size()), std::ssize(graph.nodes)}, results);

  // Backwards, since a segment's outputs are what the stages after it turn out to read.
  std::set<ValueId> read_later(last.inputs.begin(), last.inputs.end());
  stages.resize(cuts.size());
  for (size_t index = cuts.size(); index-- > 0;) {
    const Interval range{start_of(index), cuts[index]};
    Stage& stage = stages[index];
    stage.cut = &graph.nodes[cuts[index]];
    if (const auto* choice = stage.cut->as<prim::If>()) {
      stage.then_branch = std::make_unique<Program>(*choice->then_branch);
      stage.else_branch = std::make_unique<Program>(*choice->else_branch);
    } else if (const auto* loop = stage.cut->as<prim::Loop>()) {
      stage.body = std::make_unique<Program>(*loop->body);
    } else if (stage.cut->as<prim::Nms>() || stage.cut->as<prim::NonZero>()) {
      stage.selection = {.nodes = {cuts[index]}, .inputs = stage.cut->inputs, .bounded = true};
      stage.selection.symbols = free_symbols(graph, stage.selection);
    }

    std::set<ValueId> outputs;
    for (const ValueId input : stage.cut->inputs) {
      if (graph.constant(input) == nullptr) (known[input] ? outputs : read_later).insert(input);
    }
    for (const ValueId value : read_later) {
      const int producer = graph.values[value].producer;
      if (producer >= range.begin && producer < range.end) outputs.insert(value);
    }
    std::erase_if(read_later,
                  [&](ValueId value) { return graph.values[value].producer >= range.begin; });
    stage.segment = make_segment(graph, known, range, {outputs.begin(), outputs.end()});
    read_later.insert(stage.segment.inputs.begin(), stage.segment.inputs.end());
  }
}

}  // namespace tenon::engine
