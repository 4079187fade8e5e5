// Maps and reductions.

#include <algorithm>
#include <functional>

#include "base/fail.h"
#include "graph/rules/rules.h"

namespace tenon::rules {
namespace {

void check_axes(const std::vector<int>& axes, const Type& type) {
  for (const int axis : axes) check_axis(axis, type);
  if (std::ranges::adjacent_find(axes, std::greater_equal{}) != axes.end()) {
    invalid("the axes {} must be distinct and sorted", axes);
  }
}

}  // namespace

Type rule(const prim::Map& map, Inputs inputs) {
  if (inputs.empty() || map.expr.code.empty()) invalid("a map needs an input and an expression");
  for (const expr::Instruction& instruction : map.expr.code) {
    if (instruction.op != expr::Op::input) continue;
    if (instruction.integer < 0 || instruction.integer >= std::ssize(inputs)) {
      invalid("the expression reads input {} but there are {}", instruction.integer, inputs.size());
    }
    check_dtype(*inputs[instruction.integer], instruction.dtype, "an input of the expression");
  }
  Dims shape = inputs[0]->shape;
  for (const Type* input : inputs.subspan(1)) {
    check_rank(*input, shape.size(), "the operand");
    if (!broadcast_into(shape, input->shape)) {
      std::vector<std::string> shapes;
      for (const Type* each : inputs) shapes.push_back(fmt::format("{}", each->shape));
      invalid("the shapes {} do not broadcast", fmt::join(shapes, " and "));
    }
  }
  return {map.expr.dtype(), std::move(shape)};
}

Type rule(const prim::Reduce& reduce, Inputs inputs) {
  using enum prim::Reduce::Kind;
  check_count(inputs, 1, 1);
  const Type& input = *inputs[0];
  check_axes(reduce.axes, input);
  Type type{input.dtype, input.shape};
  for (const int axis : reduce.axes) type.shape[axis] = 1;
  if (reduce.kind == argmax || reduce.kind == argmin) {
    if (reduce.axes.size() != 1) invalid("an index is found along one axis, not {}", reduce.axes);
    if (input.shape[reduce.axes[0]] == 0) {
      invalid("axis {} of {} is empty, so it has no extreme", reduce.axes[0], input.shape);
    }
    type.dtype = DType::i64;
  }
  return type;
}

Type rule(const prim::Softmax& softmax, Inputs inputs) {
  check_count(inputs, 1, 1);
  check_float(*inputs[0], "the input");
  check_axis(softmax.axis, *inputs[0]);
  return *inputs[0];
}

Type rule(const prim::Normalize& normalize, Inputs inputs) {
  check_count(inputs, 1, 1);
  check_float(*inputs[0], "the input");
  check_axes(normalize.axes, *inputs[0]);
  return *inputs[0];
}

}  // namespace tenon::rules
