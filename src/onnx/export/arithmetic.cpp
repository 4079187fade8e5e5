// Products, reductions and normalisation.

#include <algorithm>
#include <functional>

#include "graph/reference/arrays.h"
#include "onnx/export/operators.h"

namespace tenon::exporter {
namespace {

Name filled(Emitter& out, DType dtype, const Dims& shape, double value) {
  const Tensor one = reference::cast(Tensor::from({}, std::vector{value}), dtype);
  return out.constant(reference::copy_view(one, to_shape(shape), Shape(shape.size(), 0)));
}

/// In single precision at least, as squares soon overflow 16 bits.
Name spell_out(const prim::Normalize& normalize, Scope& scope) {
  Emitter& out = scope.out();
  const DType dtype = scope.type(0).dtype;
  const DType wide = dtype == DType::f64 ? dtype : DType::f32;
  const Name axes = out.integers({normalize.axes.begin(), normalize.axes.end()});
  const auto mean = [&](const Name& x) {
    return normalize.axes.empty() ? x : out.emit("ReduceMean", {x, axes});
  };
  const Name x = out.cast(scope.input(0), dtype, wide);
  const Name centered = out.emit("Sub", {x, mean(x)});
  const Name variance = mean(out.emit("Mul", {centered, centered}));
  const Name deviation =
      out.emit("Sqrt", {out.emit("Add", {variance, out.scalar(wide, normalize.epsilon)})});
  return out.cast(out.emit("Div", {centered, deviation}), wide, dtype);
}

}  // namespace

bool has_several_zero_points(const Type& type) {
  if (!type.quantization) return false;
  const std::vector<int32_t>& zeros = type.quantization->zero_points;
  return std::ranges::adjacent_find(zeros, std::not_equal_to()) != zeros.end();
}

Name zero_points(Scope& scope, size_t input, std::optional<int> axis) {
  const Type& type = scope.type(input);
  if (!type.quantization) return scope.out().scalar(type.dtype, 0);
  const std::vector<int32_t>& zeros = type.quantization->zero_points;
  if (!has_several_zero_points(type)) return scope.out().scalar(type.dtype, zeros.at(0));
  if (type.quantization->axis != axis) {
    unsupported("ONNX has no zero points along axis {} of this operand", *type.quantization->axis);
  }
  return scope.out().constant(
      reference::cast(Tensor::from({std::ssize(zeros)}, zeros), type.dtype));
}

Name write(const prim::MatMul& /*matmul*/, Scope& scope) {
  Emitter& out = scope.out();
  const Type& left = scope.type(0);
  const Names x = scope.inputs();
  if (x.size() == 3 && left.rank() == 2 && is_float(left.dtype)) return out.emit("Gemm", x);
  const Name product =
      size_of(left.dtype) > 1
          ? out.emit("MatMul", {x[0], x[1]})
          : out.emit("MatMulInteger", {x[0], x[1], zero_points(scope, 0),
                                       zero_points(scope, 1, scope.type(1).rank() - 1)});
  return x.size() == 3 ? out.emit("Add", {product, x[2]}) : product;
}

Name write(const prim::Attention& attention, Scope& scope) {
  Emitter& out = scope.out();
  // The queries are scaled rather than the scores, which could overflow 16 bits before that.
  Name queries = scope.input(0);
  if (attention.scale != 1) {
    queries = out.emit("Mul", {queries, out.scalar(scope.type(0).dtype, attention.scale)});
  }
  const Name keys = scope.input(1, passes::matrix_transpose_order(scope.type(1).rank()));
  Name scores = out.emit("MatMul", {queries, keys});
  if (scope.input_count() == 4) scores = out.emit("Add", {scores, scope.input(3)});
  return out.emit("MatMul", {out.emit("Softmax", {scores}), scope.input(2)});
}

Name write(const prim::Reduce& reduce, Scope& scope) {
  Emitter& out = scope.out();
  if (reduce.axes.empty()) return scope.input(0);
  const std::string op = pick(reduce.kind, {"ReduceSum", "ReduceMean", "ReduceProd", "ReduceMax",
                                            "ReduceMin", "ArgMax", "ArgMin"});
  const DType dtype = scope.type(0).dtype;
  const DType number = dtype == DType::boolean ? DType::i32 : dtype;
  const Name x = out.cast(scope.input(0), dtype, number);
  if (op.starts_with("Arg")) return out.emit(op, {x}, {{"axis", int64_t{reduce.axes[0]}}});
  return out.cast(out.emit(op, {x, out.integers({reduce.axes.begin(), reduce.axes.end()})}), number,
                  dtype);
}

Name write(const prim::Softmax& softmax, Scope& scope) {
  return scope.out().emit(softmax.log ? "LogSoftmax" : "Softmax", {scope.input(0)},
                          {{"axis", int64_t{softmax.axis}}});
}

Name write(const prim::Normalize& normalize, Scope& scope) {
  Emitter& out = scope.out();
  const Type& type = scope.type(0);
  const int64_t first = type.rank() - std::ssize(normalize.axes);
  if (normalize.axes.empty() || normalize.axes[0] != first) return spell_out(normalize, scope);

  const auto with_parameters = [&](const Dims& shape) {
    return Names{scope.input(0), filled(out, type.dtype, shape, 1),
                 filled(out, type.dtype, shape, 0)};
  };
  if (first == 2 && type.rank() > 3 && type.shape[1].is_constant()) {
    return out.emit("InstanceNormalization", with_parameters({type.shape[1]}),
                    {{"epsilon", normalize.epsilon}});
  }
  const Dims shape(type.shape.begin() + first, type.shape.end());
  if (!is_constant(shape)) return spell_out(normalize, scope);
  return out.emit("LayerNormalization", with_parameters(shape),
                  {{"axis", first}, {"epsilon", normalize.epsilon}});
}

}  // namespace tenon::exporter
