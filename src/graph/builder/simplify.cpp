#include "graph/builder/simplify.h"

#include <algorithm>

#include "expr/trace.h"

namespace tenon::building {
namespace {

/// For a primitive whose output has the type of its first input.
struct IsIdentity {
  size_t input_count;

  bool operator()(const auto& /*primitive*/) const { return false; }
  bool operator()(const prim::Reshape& /*reshape*/) const { return true; }
  bool operator()(const prim::Broadcast& /*broadcast*/) const { return true; }
  bool operator()(const prim::Annotate& /*annotate*/) const { return true; }
  bool operator()(const prim::Resize& resize) const {
    return std::ranges::none_of(resize.axes, [](const auto& axis) { return axis.has_value(); });
  }
  bool operator()(const prim::BitCast& /*cast*/) const { return true; }
  bool operator()(const prim::Assume& assume) const { return assume.condition.is_constant(); }
  bool operator()(const prim::Concat& /*concat*/) const { return input_count == 1; }
  bool operator()(const prim::Transpose& transpose) const {
    return std::ranges::is_sorted(transpose.order);
  }
  bool operator()(const prim::Slice& slice) const {
    return std::ranges::all_of(slice.ranges, [](const prim::Slice::Range& range) {
      return range.start == 0 && (range.step == 1 || range.count == 1);
    });
  }
  bool operator()(const prim::Pad& pad) const {
    return std::ranges::all_of(pad.before, [](const Dim& dim) { return dim == 0; });
  }
};

/// An earlier reshape also checks its input's size. It is skipped only if that check cannot fail,
/// or will be made again.
ValueId skip_reshape(const Graph& graph, ValueId value, const Type& type) {
  const Node* producer = graph.producer(value);
  if (producer == nullptr || producer->as<prim::Reshape>() == nullptr) return value;
  const ValueId source = producer->inputs[0];
  const Dim count = product(graph.type(value).shape);
  const bool checked = count == product(graph.type(source).shape) || count == product(type.shape);
  return checked ? source : value;
}

bool keeps(const prim::Resize::Axis& axis, const Dim& size) {
  return axis.size == size && axis.scale.value_or(1) == 1 && axis.crop_start == 0 &&
         axis.crop_end == 1 && !axis.computed;
}

const Tensor* single_constant(const Graph& graph, ValueId value) {
  const Tensor* tensor = graph.constant(value);
  return tensor != nullptr && tensor->size() == 1 ? tensor : nullptr;
}

bool reads(const expr::Expr& expr, int64_t input) {
  return std::ranges::any_of(expr.code, [&](const expr::Instruction& instruction) {
    return instruction.op == expr::Op::input && instruction.integer == input;
  });
}

bool is_simplest(const Graph& graph, const expr::Expr& expr, const std::vector<ValueId>& inputs) {
  for (int i = 0; i < std::ssize(inputs); ++i) {
    if (single_constant(graph, inputs[i]) != nullptr) return false;
    if (std::ranges::count(inputs, inputs[i]) > 1 || !reads(expr, i)) return false;
  }
  return true;
}

}  // namespace

bool changes_nothing(const Graph& graph, const Primitive& primitive,
                     const std::vector<ValueId>& inputs, const Type& type) {
  return std::visit(IsIdentity{inputs.size()}, primitive) && graph.type(inputs[0]) == type;
}

void simplify_inputs(const Graph& graph, Primitive& primitive, std::vector<ValueId>& inputs,
                     const Type& type) {
  if (std::holds_alternative<prim::Reshape>(primitive)) {
    inputs[0] = skip_reshape(graph, inputs[0], type);
  } else if (auto* resize = std::get_if<prim::Resize>(&primitive)) {
    for (int index = 0; index < type.rank(); ++index) {
      std::optional<prim::Resize::Axis>& axis = resize->axes[index];
      if (axis && keeps(*axis, graph.type(inputs[0]).shape[index])) axis.reset();
    }
  } else if (const auto* concat = std::get_if<prim::Concat>(&primitive)) {
    if (type.shape[concat->axis] == 0) return;
    Dims empty = type.shape;
    empty[concat->axis] = 0;
    const auto fits = [&](ValueId input) {
      Dims shape = graph.type(input).shape;
      shape[concat->axis] = 0;
      return shape == empty;
    };
    const auto is_empty = [&](ValueId input) { return graph.type(input).shape[concat->axis] == 0; };
    // Unless the other dimensions provably agree, an empty part still takes part in checking them.
    if (std::ranges::any_of(inputs, is_empty) && std::ranges::all_of(inputs, fits)) {
      std::erase_if(inputs, is_empty);
    }
  }
}

bool simplify_map(const Graph& graph, prim::Map& map, std::vector<ValueId>& inputs) {
  if (is_simplest(graph, map.expr, inputs)) return false;

  std::vector<expr::Traced> arguments;
  for (const ValueId input : inputs) {
    const Tensor* constant = single_constant(graph, input);
    const auto first = static_cast<int>(std::ranges::find(inputs, input) - inputs.begin());
    arguments.push_back(constant != nullptr
                            ? expr::Traced::constant(constant->dtype(), constant->data())
                            : expr::Traced::input(first, graph.type(input).dtype));
  }
  map.expr = finish(call(map.expr, arguments));

  std::vector<ValueId> kept;
  std::vector<int64_t> numbers(inputs.size());
  for (int i = 0; i < std::ssize(inputs); ++i) {
    numbers[i] = std::ssize(kept);
    if (reads(map.expr, i)) kept.push_back(inputs[i]);
  }
  for (expr::Instruction& instruction : map.expr.code) {
    if (instruction.op == expr::Op::input) instruction.integer = numbers[instruction.integer];
  }
  inputs = std::move(kept);
  return true;
}

}  // namespace tenon::building
