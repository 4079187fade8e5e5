#include "layout/placement.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "graph/epilogue.h"

namespace tenon {

Placement::Placement(const Graph& graph)
    : graph_(graph), uses_(graph), views_(graph.values.size()), destinations_(graph.values.size()) {
  buffers_.reserve(graph.nodes.size());
}

std::vector<Buffer> Placement::plan_nodes(std::span<const DType> port_types) {
  const auto port = [&](Buffer::Kind kind, int64_t number, ValueId value) {
    const DType dtype = port_types.empty() ? graph_.type(value).dtype : port_types[buffers_.size()];
    return add_buffer({.kind = kind, .position = number}, dtype, shape(value));
  };
  for (int64_t i = 0; i < std::ssize(graph_.inputs); ++i) {
    views_[graph_.inputs[i].value] = port(Buffer::Kind::input, i, graph_.inputs[i].value);
  }
  std::vector<View> outputs;
  for (int64_t i = 0; i < std::ssize(graph_.outputs); ++i) {
    outputs.push_back(port(Buffer::Kind::output, i, graph_.outputs[i].value));
    destinations_[graph_.outputs[i].value] = outputs.back();
  }

  for (; position_ < std::ssize(graph_.nodes); ++position_) {
    const Node& node = graph_.nodes[position_];
    origins_ = node.origins;
    with_context([&] { return describe(node.origins); }, [&] { plan_current(); });
  }

  for (size_t i = 0; i < outputs.size(); ++i) {
    const Node* producer = graph_.producer(graph_.outputs[i].value);
    origins_ = producer ? producer->origins : std::vector<Origin>();
    copy(input(graph_.outputs[i].value), outputs[i]);
  }
  return std::move(buffers_);
}

void Placement::plan_current() {
  const Node& node = current();
  const auto is_empty = [&](ValueId value) { return product(graph_.type(value).shape) == 0; };
  if (std::ranges::all_of(node.outputs, is_empty)) {
    for (const ValueId value : node.outputs)
      views_[value] = temporary(storage(value), shape(value));
    return;
  }
  if (!plan_addressing(node)) plan_computation(node);
}

View Placement::input(ValueId value, Layout layout) {
  std::optional<View>& view = views_[value];
  if (!view) view = constant(*graph_.constant(value));
  if (!satisfies(*view, layout)) {
    const View dense = temporary(view->dtype, view->shape);
    copy(*view, dense);
    view = dense;
  }
  return *view;
}

View Placement::output(ValueId value, Layout layout) {
  std::optional<View> view = destination(value);
  if (!view || !satisfies(*view, layout)) view = temporary(storage(value), shape(value));
  views_[value] = view;
  return *std::move(view);
}

const Node* Placement::follower(ValueId value) const {
  return uses_.sole_reader(value) == position_ + 1 ? &graph_.nodes[position_ + 1] : nullptr;
}

const Node* Placement::fusable_map() const {
  return epilogue_of(graph_, uses_, position_);
}

void Placement::absorb_follower() {
  add_origins(graph_.nodes[++position_]);
}

void Placement::add_origins(const Node& node) {
  origins_.reserve(origins_.size() + node.origins.size());
  for (const Origin& origin : node.origins) {
    if (!std::ranges::contains(origins_, origin)) origins_.push_back(origin);
  }
}

View Placement::add_buffer(Buffer buffer, DType dtype, Shape shape) {
  Shape strides = dense_strides(shape);
  View view{static_cast<BufferId>(buffers_.size()), 0, dtype, std::move(shape), std::move(strides)};
  // Far beyond any machine's memory, and low enough that sums of sizes cannot overflow.
  constexpr int64_t kMostElements = int64_t{1} << 40;
  if (view.size() > kMostElements)
    unsupported("a tensor of shape {} does not fit in memory", view.shape);
  buffer.bytes = view.bytes();
  buffers_.push_back(std::move(buffer));
  return view;
}

View Placement::temporary(DType dtype, Shape shape) {
  return add_buffer({}, dtype, std::move(shape));
}

View Placement::constant(Tensor tensor) {
  const DType dtype = tensor.dtype();
  Shape shape = tensor.shape();
  return add_buffer({.kind = Buffer::Kind::constant, .constant = std::move(tensor)}, dtype,
                    std::move(shape));
}

void Placement::copy(const View& from, const View& to) {
  if (to.size() == 0) return;
  std::array views{from, to};
  coalesce(views);
  if (views[0] != views[1]) emit_copy(from, to);
}

std::vector<Origin> Placement::take_origins() {
  return std::exchange(origins_, {});
}

}  // namespace tenon
