#include "ops/registry.h"

namespace tenon::ops {
namespace {

using AlongAxis = Array (*)(Array x, int axis);

Array softmax(Array x, int axis) {
  return emit(prim::Softmax{axis, false}, {x});
}

Array log_softmax(Array x, int axis) {
  return emit(prim::Softmax{axis, true}, {x});
}

Array hardmax(Array x, int axis) {
  const Array winner = emit(prim::Reduce{prim::Reduce::Kind::argmax, {axis}}, {x});
  const Array index = along_axis(iota(x.builder(), x.dim(axis)), axis, x.rank());
  return map([&](auto a, auto b) { return cast(a == b, x.dtype()); }, index, winner);
}

auto one_axis(AlongAxis function) {
  return [function](const Context& node) {
    const Array x = node.input(0);
    return function(x, node.axis(x.rank(), -1));
  };
}

/// Before opset 13, all axes from the given one on count as one.
auto trailing_axes(AlongAxis function) {
  return [function](const Context& node) {
    const Array x = node.input(0);
    const int axis = node.axis(x.rank(), x.rank() == 1 ? 0 : 1);
    if (axis == x.rank() - 1) return function(x, axis);
    return reshape(function(flatten(x, axis), 1), x.shape());
  };
}

TENON_OPERATOR(kOnnx, "Softmax", 1, trailing_axes(softmax));
TENON_OPERATOR(kOnnx, "Softmax", 13, one_axis(softmax));
TENON_OPERATOR(kOnnx, "LogSoftmax", 1, trailing_axes(log_softmax));
TENON_OPERATOR(kOnnx, "LogSoftmax", 13, one_axis(log_softmax));
TENON_OPERATOR(kOnnx, "Hardmax", 1, trailing_axes(hardmax));
TENON_OPERATOR(kOnnx, "Hardmax", 13, one_axis(hardmax));

}  // namespace
}  // namespace tenon::ops
