#include <algorithm>
#include <map>
#include <tuple>

#include "graph/rewriter.h"
#include "passes/order.h"
#include "passes/queries.h"
#include "passes/reshape_orders.h"
#include "passes/rewrites.h"

namespace tenon::passes {
namespace {

/// Restates a primitive for operands and a result that are transposed by `order`. Each call tells
/// whether the primitive can be restated.
struct Reorder {
  const Order& order;

  bool move(int& axis) const {
    axis = inverse(order)[axis];
    return true;
  }
  bool move(std::vector<int>& axes) const {
    axes = permuted(inverse(order), axes);
    std::ranges::sort(axes);
    return true;
  }
  template <class T>
  bool permute(std::vector<T>& items) const {
    items = permuted(items, order);
    return true;
  }

  bool operator()(prim::Map& /*map*/) const { return true; }
  bool operator()(prim::Concat& concat) const { return move(concat.axis); }
  bool operator()(prim::Softmax& softmax) const { return move(softmax.axis); }
  bool operator()(prim::Reduce& reduce) const { return move(reduce.axes); }
  bool operator()(prim::Normalize& normalize) const { return move(normalize.axes); }
  bool operator()(prim::Slice& slice) const { return permute(slice.ranges); }
  bool operator()(prim::Broadcast& broadcast) const { return permute(broadcast.shape); }
  bool operator()(prim::Resize& resize) const { return permute(resize.axes); }
  bool operator()(prim::Pad& pad) const { return permute(pad.before) && permute(pad.after); }
  bool operator()(prim::Annotate& /*annotate*/) const { return true; }
  bool operator()(prim::Gather& gather) const {
    return gather.kind == prim::Gather::Kind::slices && move(gather.axis);
  }
  template <class Other>
  bool operator()(Other& /*other*/) const {
    return false;
  }
};

/// Where an old value is in the new graph: `value` is the old one transposed by `order`.
struct Stored {
  ValueId value = -1;
  Order order;
  /// The order stems from a convolution, so the next one is likely to want it.
  bool is_image = false;
};

enum class Channels : uint8_t { last, first };

/// Whether the node's own definition has the channels last in this input, or this output.
bool takes_image(const Node& node, size_t index) {
  const auto* custom = node.as<prim::Custom>();
  if (custom == nullptr) return index == 0;
  std::vector layouts = custom->input_layouts;
  std::erase(layouts, prim::Custom::Layout::absent);
  return layouts[index] == prim::Custom::Layout::channels_last;
}
bool gives_image(const Node& node, size_t index) {
  const auto* custom = node.as<prim::Custom>();
  return custom == nullptr || custom->output_layouts[index] == prim::Custom::Layout::channels_last;
}

class Layouts {
 public:
  Layouts(Graph graph, Channels channels)
      : graph_(std::move(graph)),
        channels_(channels),
        uses_(graph_),
        rewriter_(graph_),
        stored_(graph_.values.size()) {}

  Graph run() && {
    for (const Node& node : graph_.nodes) {
      rewriter_.begin(node);
      if (!carry(node)) copy(node);
    }
    for (const Port& output : graph_.outputs) {
      if (const Node* producer = graph_.producer(output.value)) rewriter_.begin(*producer);
      restore(output.value);
    }
    return std::move(rewriter_).finish();
  }

 private:
  const Stored& stored(ValueId old) {
    Stored& entry = stored_[old];
    if (entry.value < 0)
      entry = {rewriter_.translate(old), identity_order(graph_.type(old).rank())};
    return entry;
  }

  /// The old value transposed by `order`.
  ValueId in_order(ValueId old, const Order& order) {
    const Stored& now = stored(old);
    if (now.order == order) return now.value;
    const Order change = permuted(inverse(now.order), order);
    const auto [entry, is_new] = transposes_.try_emplace({now.value, change});
    if (is_new) entry->second = transpose(rewriter_.builder(), now.value, change);
    return entry->second;
  }

  /// Lets the rewriter find the old value with its own order of axes.
  void restore(ValueId old) {
    rewriter_.replace(old, in_order(old, identity_order(graph_.type(old).rank())));
  }

  void copy(const Node& node) {
    const bool slides = node.as<prim::Conv>() != nullptr || node.as<prim::Pool>() != nullptr;
    if (channels_ == Channels::first && (slides || node.as<prim::Custom>() != nullptr)) {
      copy_between_transposes(node);
      return;
    }
    for (const ValueId input : node.inputs) restore(input);
    rewriter_.copy(node);
    if (slides) {
      stored(node.outputs[0]);
      stored_[node.outputs[0]].is_image = true;
    }
  }

  void copy_between_transposes(const Node& node) {
    Builder& builder = rewriter_.builder();
    std::vector<ValueId> inputs;
    for (const ValueId input : node.inputs) {
      const int rank = graph_.type(input).rank();
      const Order order =
          takes_image(node, inputs.size()) ? channels_last_order(rank) : identity_order(rank);
      inputs.push_back(builder.add(prim::Transpose{order}, {in_order(input, inverse(order))}));
    }
    const std::vector<ValueId> outputs = builder.add_node(node.primitive, std::move(inputs));
    for (size_t index = 0; index < outputs.size(); ++index) {
      const int rank = builder.rank(outputs[index]);
      const bool is_image = gives_image(node, index);
      const Order order = is_image ? inverse(channels_last_order(rank)) : identity_order(rank);
      stored_[node.outputs[index]] = {builder.add(prim::Transpose{order}, {outputs[index]}), order,
                                      is_image};
    }
  }

  /// Adds the node without restoring the order of its operands, if it can work on them as they are.
  bool carry(const Node& node) {
    if (node.inputs.empty() || node.outputs.size() != 1) return false;
    if (is_quantized_by_axis(graph_.type(node.inputs[0])) ||
        is_quantized_by_axis(graph_.type(node.outputs[0]))) {
      return false;
    }
    if (node.as<prim::Transpose>() != nullptr) return carry_transpose(node);
    if (node.as<prim::Reshape>() != nullptr) return carry_reshape(node);
    if (node.as<prim::Conv>() != nullptr) return channels_ == Channels::last && carry_conv(node);
    if (node.as<prim::Gather>() != nullptr && graph_.type(node.inputs[1]).rank() != 1) return false;
    return !is_better_restored_first(node) && carry_reordered(node);
  }

  bool carry_transpose(const Node& node) {
    Stored result = stored(node.inputs[0]);
    result.order = permuted(inverse(node.as<prim::Transpose>()->order), result.order);
    stored_[node.outputs[0]] = std::move(result);
    return true;
  }

  bool carry_reshape(const Node& node) {
    const Stored& x = stored(node.inputs[0]);
    const Dims& from = graph_.type(node.inputs[0]).shape;
    const Dims& to = graph_.type(node.outputs[0]).shape;
    const ReshapeOrders orders = reshape_orders(from, to, x.order);
    const ValueId result = rewriter_.builder().add(prim::Reshape{permuted(to, orders.result)},
                                                   {in_order(node.inputs[0], orders.operand)});
    const bool moved = without_units(orders.operand, from) != without_units(x.order, from);
    // Pixels that have become a sequence of tokens are best kept with their channels last.
    const bool is_sequence = channels_ == Channels::first && to.size() < from.size();
    stored_[node.outputs[0]] = {result, orders.result, x.is_image && !moved && !is_sequence};
    return true;
  }

  /// A pointwise convolution does not care how its pixels are arranged. If it also narrows them, a
  /// copy is cheaper after it than before.
  bool carry_conv(const Node& node) {
    const Stored& x = stored(node.inputs[0]);
    const Dims& shape = graph_.type(node.inputs[0]).shape;
    const Dim narrowing = shape.back() - graph_.type(node.outputs[0]).shape.back();
    if (!is_pointwise(*node.as<prim::Conv>()) || !narrowing.is_non_negative() ||
        x.order.back() != std::ssize(shape) - 1 ||
        std::ranges::is_sorted(without_units(x.order, shape))) {
      return false;
    }
    add(node, node.primitive, {x.value}, {.order = x.order, .is_image = true});
    return true;
  }

  bool carry_reordered(const Node& node) {
    const bool all_alike = node.as<prim::Map>() != nullptr || node.as<prim::Concat>() != nullptr;
    const auto operands = std::span(node.inputs).first(all_alike ? node.inputs.size() : 1);
    const Stored leader = stored(std::ranges::max(operands, {}, [&](ValueId x) { return say(x); }));

    Primitive primitive = node.primitive;
    if (!std::visit(Reorder{leader.order}, primitive)) return false;
    std::vector<ValueId> inputs;
    for (const ValueId operand : operands) inputs.push_back(in_order(operand, leader.order));
    add(node, std::move(primitive), std::move(inputs), leader);
    return true;
  }

  /// Adds the node with these first inputs. The others keep their own order.
  void add(const Node& node, Primitive primitive, std::vector<ValueId> inputs, Stored result) {
    for (const ValueId input : std::span(node.inputs).subspan(inputs.size())) {
      restore(input);
      inputs.push_back(rewriter_.translate(input));
    }
    result.value = rewriter_.builder().add(std::move(primitive), std::move(inputs));
    stored_[node.outputs[0]] = std::move(result);
  }

  /// Of several operands, the one with the most say keeps its order and the others adapt. Constants
  /// and broadcast operands adapt cheaply.
  std::tuple<bool, size_t, bool, bool, bool> say(ValueId old) {
    const Stored& x = stored(old);
    const Node* producer = rewriter_.builder().graph().producer(x.value);
    return {graph_.constant(old) == nullptr, without_units(x.order, graph_.type(old).shape).size(),
            x.is_image, producer != nullptr && takes_epilogue(*producer),
            std::ranges::is_sorted(x.order)};
  }

  /// Whether nothing reads the value but a line of `Map`s that have no other data.
  bool only_becomes_output(ValueId value) const {
    const auto is_known = [&](ValueId x) { return x == value || graph_.constant(x) != nullptr; };
    while (const std::optional<int> reader = uses_.sole_reader(value)) {
      const Node& next = graph_.nodes[*reader];
      const bool is_pointwise =
          next.as<prim::Map>() != nullptr || next.as<prim::Annotate>() != nullptr;
      if (!is_pointwise || !std::ranges::all_of(next.inputs, is_known)) return false;
      value = next.outputs[0];
    }
    return uses_.readers(value).empty();
  }

  bool is_better_restored_first(const Node& node) {
    const std::vector<int>& readers = uses_.readers(node.outputs[0]);
    // An output has to be restored in the end. A `Resize` mostly makes more to copy, and a `Concat`
    // lets its operands be restored straight into their places.
    if (node.as<prim::Resize>() != nullptr) return only_becomes_output(node.outputs[0]);
    if (node.as<prim::Concat>() != nullptr) return readers.empty();
    if (channels_ == Channels::first) {
      // Other runtimes have a layer normalisation only over the last axes.
      const auto* norm = node.as<prim::Normalize>();
      return norm != nullptr && !norm->axes.empty() &&
             norm->axes.front() + std::ssize(norm->axes) == graph_.type(node.inputs[0]).rank();
    }
    // Arithmetic on slices of two or three channels, such as the corners of boxes, would leave most
    // of each vector idle.
    const Order& order = stored(node.inputs[0]).order;
    if (node.as<prim::Slice>() == nullptr || order.empty()) return false;
    const Dim& width = graph_.type(node.outputs[0]).shape[order.back()];
    return (width == 2 || width == 3) && std::ranges::all_of(readers, [&](int reader) {
             return graph_.nodes[reader].as<prim::Map>() != nullptr;
           });
  }

  const Graph graph_;
  const Channels channels_;
  const Uses uses_;
  Rewriter rewriter_;
  std::vector<Stored> stored_;
  std::map<std::pair<ValueId, Order>, ValueId> transposes_;
};

}  // namespace

Graph assign_layouts(Graph graph) {
  return Layouts(std::move(graph), Channels::last).run();
}

Graph put_channels_first(Graph graph) {
  return Layouts(std::move(graph), Channels::first).run();
}

}  // namespace tenon::passes
