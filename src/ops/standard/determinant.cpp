#include "ops/control.h"
#include "ops/registry.h"

namespace tenon::ops {
namespace {

/// One step of Gaussian elimination on [batch, n, n]. Row `column` takes the place of the pivot's,
/// and is not read again.
Turns eliminate(Region& region, Array column, const Objects& carried) {
  const Array matrix = std::get<Array>(carried[0]);
  const Dim batch = matrix.dim(0);
  const Dim size = matrix.dim(1);
  const Array row_numbers = along_axis(iota(region.builder(), size), 1, 3);
  const auto column_of = [&](Array x) { return take(x, reshape(column, {1}), 2); };

  const auto merit = [](auto value, auto row, auto first) {
    return where(row < first, -1, abs(value));
  };
  const Array best =
      reduce(prim::Reduce::Kind::argmax, map(merit, column_of(matrix), row_numbers, column), {1});
  const Array pivot_row = take_along(matrix, broadcast(best, {batch, 1, size}), 1);
  const Array pivot = column_of(pivot_row);
  const Array swapped = map([](auto value, auto displaced, auto row,
                               auto chosen) { return where(row == chosen, displaced, value); },
                            matrix, take(matrix, reshape(column, {1}), 1), row_numbers, best);
  const Array factors = map([](auto value, auto lead) { return where(lead == 0, 0, value / lead); },
                            column_of(swapped), pivot);
  const auto signed_product = [](auto product, auto lead, auto chosen, auto first) {
    return where(chosen == first, product * lead, -product * lead);
  };
  return {{map([](auto value, auto factor, auto lead) { return value - factor * lead; }, swapped,
               factors, pivot_row),
           map(signed_product, std::get<Array>(carried[1]), pivot, best, column)}};
}

Array determinant(const Context& node) {
  const Array x = node.input(0);
  require_rank(x, 2, "the input");
  Dims shape = x.shape();
  const Dim size = shape.back();
  if (differ(x.dim(x.rank() - 2), size)) invalid("the shape {} is not of square matrices", shape);
  shape.resize(shape.size() - 2);
  const Array matrices = reshape(cast(x, working_type(x.dtype())), {product(shape), size, size});
  const Array ones = filled(node.builder(), matrices.dtype(), 1, {product(shape), 1, 1});
  const Turns all = repeat(scalar(node.builder(), size), {}, {matrices, ones}, eliminate);
  return cast(reshape(std::get<Array>(all.carried[1]), shape), x.dtype());
}

TENON_OPERATOR(kOnnx, "Det", 11, determinant);

}  // namespace
}  // namespace tenon::ops
