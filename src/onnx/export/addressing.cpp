// Primitives that only move elements.

#include <limits>

#include "onnx/export/operators.h"

namespace tenon::exporter {
namespace {

using Kind = prim::Gather::Kind;

/// The operators on points take only int64.
Name indices_of(const prim::Gather& gather, Scope& scope) {
  const DType dtype = scope.type(1).dtype;
  return scope.out().cast(scope.input(1), dtype, gather.kind == Kind::points ? DType::i64 : dtype);
}

}  // namespace

Name write(const prim::Reshape& reshape, Scope& scope) {
  return scope.out().reshape(scope.input(0), reshape.shape);
}

Name write(const prim::Slice& slice, Scope& scope) {
  Dims starts;
  Dims ends;
  Integers axes;
  Integers steps;
  for (int axis = 0; axis < std::ssize(slice.ranges); ++axis) {
    const auto& [start, count, step] = slice.ranges[axis];
    const Dim& size = scope.type(0).shape[axis];
    if (start == 0 && count == size && step == 1) continue;
    // Going backwards, the end may be -1, so it is counted from the far side.
    const Dim end = start + count * step - (step < 0 ? size : 0);
    starts.push_back(start);
    ends.push_back(end == size && !size.is_constant() ? std::numeric_limits<int64_t>::max() : end);
    axes.push_back(axis);
    steps.push_back(step);
  }
  if (axes.empty()) return scope.input(0);
  Emitter& out = scope.out();
  return out.emit("Slice", {scope.input(0), out.sizes(starts), out.sizes(ends), out.integers(axes),
                            out.integers(steps)});
}

Name write(const prim::Broadcast& broadcast, Scope& scope) {
  Dims shape = broadcast.shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == scope.type(0).shape[axis]) shape[axis] = 1;
  }
  return scope.out().emit("Expand", {scope.input(0), scope.out().sizes(shape)});
}

// ONNX's types have no quantisation. The operators that need it read it from the graph's.
Name write(const prim::Annotate& /*annotate*/, Scope& scope) {
  return scope.input(0);
}

Name write(const prim::Concat& concat, Scope& scope) {
  return scope.out().emit("Concat", scope.inputs(), {{"axis", int64_t{concat.axis}}});
}

Name write(const prim::Pad& pad, Scope& scope) {
  Emitter& out = scope.out();
  if (pad.mode == prim::Pad::Mode::constant) {
    const Tensor* known = scope.constant(1);
    const Name fill = known ? out.constant(known->reshaped({})) : out.reshape(scope.input(1), {});
    return out.pad(scope.input(0), pad.before, pad.after, fill);
  }
  Dims pads = pad.before;
  pads.insert(pads.end(), pad.after.begin(), pad.after.end());
  return out.emit("Pad", {scope.input(0), out.sizes(pads)},
                  {{"mode", pick(pad.mode, {"constant", "edge", "reflect", "wrap"})}});
}

Name write(const prim::Gather& gather, Scope& scope) {
  return scope.out().emit(
      pick(gather.kind, {"Gather", "GatherElements", "GatherND"}),
      {scope.input(0), indices_of(gather, scope)},
      {{gather.kind == Kind::points ? "batch_dims" : "axis", int64_t{gather.axis}}});
}

Name write(const prim::Scatter& scatter, Scope& scope) {
  const auto& [kind, axis] = scatter.where;
  if (kind == Kind::points && axis != 0)
    unsupported("ONNX scatters no points with batch dimensions");
  Attributes attributes;
  if (kind == Kind::elements) attributes["axis"] = int64_t{axis};
  if (scatter.combine != prim::Scatter::Combine::replace) {
    attributes["reduction"] = pick(scatter.combine, {"none", "add", "mul", "max", "min"});
  }
  if (kind == Kind::slices) {
    // With the axis first, each index is a point of one coordinate.
    const int index_rank = scope.type(1).rank();
    const auto to_front = [&](int rank, int count) {
      Order order = passes::identity_order(rank);
      std::rotate(order.begin(), order.begin() + axis, order.begin() + axis + count);
      return order;
    };
    Emitter& out = scope.out();
    const Order order = to_front(scope.type(0).rank(), 1);
    const Name points =
        out.emit("Unsqueeze",
                 {out.cast(scope.input(1), scope.type(1).dtype, DType::i64), out.integers({-1})});
    const Names inputs{scope.input(0, order), points,
                       scope.input(2, to_front(scope.type(2).rank(), index_rank))};
    return out.transpose(out.emit("ScatterND", inputs, attributes), passes::inverse(order));
  }
  return scope.out().emit(kind == Kind::elements ? "ScatterElements" : "ScatterND",
                          {scope.input(0), indices_of(scatter.where, scope), scope.input(2)},
                          attributes);
}

}  // namespace tenon::exporter
