#include <algorithm>

#include "ops/registry.h"
#include "ops/standard/dots.h"

namespace tenon::ops {
namespace {

Array gemm_operand(const Context& node, int index, std::string_view flag) {
  const Array matrix = node.input(index);
  if (matrix.rank() != 2) {
    invalid("input {} must be a matrix, but has the shape {}", index, matrix.shape());
  }
  return node.flag(flag) ? transpose(matrix, {1, 0}) : matrix;
}

Array scaled(Array x, float factor) {
  return factor == 1 ? x : map([&](auto value) { return value * factor; }, x);
}

Array gemm(const Context& node) {
  const Array a = gemm_operand(node, 0, "transA");
  const Array b = gemm_operand(node, 1, "transB");
  const float alpha = node.real("alpha", 1);
  const float beta = node.real("beta", 1);
  const std::optional<Array> c = node.optional_input(2);
  if (!c || beta == 0) return scaled(emit(prim::MatMul{}, {a, b}), alpha);

  if (c->rank() > 2) {
    invalid("input 2 must broadcast to a matrix, but has the shape {}", c->shape());
  }
  const Array addend = with_rank(scaled(*c, beta), 2);
  if (alpha == 1 && addend.shape() == Dims{1, b.dim(1)}) {
    return emit(prim::MatMul{}, {a, b, squeeze(addend, {0})});
  }
  return map([](auto x, auto y) { return x + y; }, scaled(emit(prim::MatMul{}, {a, b}), alpha),
             addend);
}

TENON_OPERATOR(kOnnx, "Gemm", 7, gemm);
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
