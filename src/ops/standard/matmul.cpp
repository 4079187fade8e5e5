#include <algorithm>

#include "ops/control.h"
#include "ops/registry.h"
#include "ops/standard/dots.h"

namespace tenon::ops {
namespace {

Array gemm_operand(const Context& node, int index, std::string_view flag) {
  const Array matrix = node.input(index);
  const bool any_rank = index == 0 && node.opset() >= 29 && matrix.rank() > 0;
  if (matrix.rank() != 2 && !any_rank) {
    invalid("input {} must be a matrix, but has the shape {}", index, matrix.shape());
  }
  const int last = matrix.rank() - 1;
  return node.flag(flag) && last > 0 ? move_axis(matrix, last, last - 1) : matrix;
}

Array scaled(Array x, float factor) {
  const auto times = [&](auto value) {
    return is_float(x.dtype()) ? value * factor : cast(cast(value, DType::f64) * factor, x.dtype());
  };
  return factor == 1 ? x : map(times, x);
}

Array gemm(const Context& node) {
  const Array a = gemm_operand(node, 0, "transA");
  const Array b = gemm_operand(node, 1, "transB");
  const float alpha = node.real("alpha", 1);
  const float beta = node.real("beta", 1);
  const std::optional<Array> c = node.optional_input(2);
  if (!c || beta == 0) return scaled(matmul({a}, {b}), alpha);

  if (c->rank() > a.rank()) {
    invalid("input 2 must broadcast to {}, but has the shape {}",
            a.rank() == 2 ? "a matrix" : "the result", c->shape());
  }
  const Array addend = with_rank(scaled(*c, beta), a.rank());
  if (alpha == 1 && a.rank() > 1 && addend.shape().back() == b.dim(1) &&
      addend.size() == b.dim(1)) {
    return emit(prim::MatMul{}, {a, b, reshape(addend, {b.dim(1)})});
  }
  return scaled(matmul({a}, {b}), alpha) + addend;
}

/// A turn for each group multiplies the rows that chose it, so no weights are copied for each row.
Array grouped_matmul(const Context& node) {
  Builder& builder = node.builder();
  const Array x = node.input(0);
  const Array weights = node.input(1);
  const Array choices = node.input(2);
  if (x.rank() != 2 || weights.rank() != 3 || choices.rank() != 2) {
    invalid("the shapes {}, {} and {} must have 2, 3 and 2 dimensions", x.shape(), weights.shape(),
            choices.shape());
  }
  const bool transposed = node.flag("transB");
  const Dim width = weights.dim(transposed ? 1 : 2);
  const Array flat = cast(reshape(choices, {choices.size()}), DType::i64);
  const auto step = [&](Region& region, Array group, const Objects& carried) -> Turns {
    const Array chose = map([](auto a, auto b) { return a == b; }, region.capture(flat), group);
    const Array places = squeeze(emit(prim::NonZero{Symbol::fresh("rows")}, {chose}), {0});
    const Array rows = map([](auto place, auto each) { return place / max(each, 1); }, places,
                           scalar(region.builder(), choices.dim(1)));
    const Array matrix = take(region.capture(weights), group);
    Arrays operands{take(region.capture(x), rows), transposed ? transpose(matrix, {1, 0}) : matrix};
    if (node.has_input(3)) operands.push_back(take(region.capture(node.input(3)), group));
    return {{emit(prim::Scatter{},
                  {std::get<Array>(carried[0]), places, emit(prim::MatMul{}, operands)})}};
  };
  const Array zeros = filled(builder, x.dtype(), 0, {choices.size(), width});
  const Turns all = repeat(scalar(builder, weights.dim(0)), {}, {zeros}, step);
  return reshape(std::get<Array>(all.carried[0]), {x.dim(0), choices.dim(1), width});
}

TENON_OPERATOR(kOnnx, "Gemm", 7, gemm);
TENON_OPERATOR(kOnnx, "GroupedMatMul", 29, grouped_matmul);
TENON_OPERATOR(kOnnx, "MatMul", 1,
               [](const Context& node) { return matmul({node.input(0)}, {node.input(1)}); });

}  // namespace

Array matmul(const Operand& a, const Operand& b) {
  require_rank(a.values, 1, "the first operand");
  require_rank(b.values, 1, "the second operand");
  const int rank = std::max({a.values.rank(), b.values.rank(), 2});
  const Array left = with_rank(a.values, rank);
  Array right = b.values.rank() == 1 ? unsqueeze(b.values, {1}) : b.values;
  if (right.rank() > 2) right = with_rank(right, rank);
  const Array product =
      emit(prim::MatMul{}, {a.annotate(left, rank - 1), b.annotate(right, right.rank() - 1)});

  Axes added;
  if (a.values.rank() == 1) added.push_back(rank - 2);
  if (b.values.rank() == 1) added.push_back(rank - 1);
  return squeeze(product, added);
}

}  // namespace tenon::ops
