// The part of `Placement` that makes reshapes, slices and concatenations cost nothing: readers see
// through them by strides, and writers write where the result is wanted.

#include <algorithm>
#include <ranges>

#include "layout/placement.h"

namespace tenon {
namespace {

/// The last `Concat` that starts with all the parts of this one, as in a densely connected block.
const Node* longer_concat(const Graph& graph, const Uses& uses, const Node& node) {
  for (const int reader : std::views::reverse(uses.readers(node.inputs.back()))) {
    const Node& other = graph.nodes[reader];
    const auto* concat = other.as<prim::Concat>();
    if (concat && concat->axis == node.as<prim::Concat>()->axis &&
        other.inputs.size() > node.inputs.size() &&
        std::equal(node.inputs.begin(), node.inputs.end(), other.inputs.begin()))
      return &other;
  }
  return nullptr;
}

}  // namespace

bool Placement::plan_addressing(const Node& node) {
  std::optional<View> view;
  if (const auto* concat = node.as<prim::Concat>()) {
    if (computes(node)) return false;
    plan_concat(node, concat->axis);
    return true;
  }
  if (node.as<prim::Reshape>()) {
    const Shape target = shape(node.outputs[0]);
    view = reshaped(input(node.inputs[0]), target);
    if (!view) {
      // The copy that this takes may as well go where the result is wanted.
      view = output(node.outputs[0], Layout::dense);
      copy(input(node.inputs[0]), reshaped(*view, shape(node.inputs[0])).value());
    }
  } else if (const auto* transpose = node.as<prim::Transpose>()) {
    view = transposed(input(node.inputs[0]), transpose->order);
  } else if (const auto* slice = node.as<prim::Slice>()) {
    view = input(node.inputs[0]);
    for (int axis = 0; const auto& [start, count, step] : slice->ranges) {
      view = sliced(*view, axis++, start.value(), count.value(), step);
    }
  } else if (node.as<prim::Broadcast>()) {
    view = broadcast(input(node.inputs[0]), shape(node.outputs[0]));
  } else if (node.as<prim::Annotate>()) {
    view = input(node.inputs[0]);
  }
  if (!view) return false;
  views_[node.outputs[0]] = std::move(view);
  return true;
}

void Placement::plan_concat(const Node& node, int axis) {
  const View whole = home(node.outputs[0]);
  int64_t start = 0;
  for (const ValueId part : node.inputs) {
    const int64_t count = shape(part)[axis];
    copy(input(part), sliced(whole, axis, start, count));
    start += count;
  }
  views_[node.outputs[0]] = whole;
}

View Placement::home(ValueId value) {
  std::optional<View> view = destination(value);
  if (!view) view = temporary(storage(value), shape(value));
  destinations_[value] = view;
  return *view;
}

std::optional<View> Placement::destination(ValueId value) {
  if (destinations_[value]) return destinations_[value];
  // A value that is stored more exactly than a concatenation has a reader that needs the digits.
  const auto can_hold = [&](const Node& concat) {
    return !computes(concat) && size_of(storage(concat.outputs[0])) >= size_of(storage(value));
  };

  for (const int reader : uses_.readers(value)) {
    const Node& node = graph_.nodes[reader];
    const auto* concat = node.as<prim::Concat>();
    if (!concat || !can_hold(node)) continue;
    int64_t start = 0;
    for (size_t i = 0; node.inputs[i] != value; ++i) start += shape(node.inputs[i])[concat->axis];
    return sliced(home(node.outputs[0]), concat->axis, start, shape(value)[concat->axis]);
  }

  if (const Node* producer = graph_.producer(value); producer && producer->as<prim::Concat>()) {
    const int axis = producer->as<prim::Concat>()->axis;
    if (const Node* longer = longer_concat(graph_, uses_, *producer); longer && can_hold(*longer))
      return sliced(home(longer->outputs[0]), axis, 0, shape(value)[axis]);
  }

  const std::optional<int> reader = uses_.sole_reader(value);
  if (!reader) return std::nullopt;
  const Node& node = graph_.nodes[*reader];
  if (node.as<prim::Reshape>()) {
    const std::optional<View> view = destination(node.outputs[0]);
    return view ? reshaped(*view, shape(value)) : std::nullopt;
  }
  if (const auto* transpose = node.as<prim::Transpose>()) {
    std::vector<int> inverse(transpose->order.size());
    for (int axis = 0; axis < std::ssize(inverse); ++axis) inverse[transpose->order[axis]] = axis;
    return transposed(home(node.outputs[0]), inverse);
  }
  return std::nullopt;
}

}  // namespace tenon
