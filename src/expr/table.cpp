#include "expr/table.h"

#include <numeric>

#include "expr/evaluate.h"

namespace tenon::expr {

Tensor every_value(DType dtype) {
  Tensor values(dtype, {int64_t{1} << 8 * size_of(dtype)});
  const auto count_up = [&](auto* first) { std::iota(first, first + values.size(), 0); };
  if (size_of(dtype) == 1) {
    count_up(static_cast<uint8_t*>(values.data()));
  } else {
    count_up(static_cast<uint16_t*>(values.data()));
  }
  return values;
}

Tensor tabulate(const Expr& expr, const Tensor& values) {
  const void* data = values.data();
  Tensor table(expr.dtype(), values.shape());
  Evaluator(expr).run({&data, 1}, table.data(), table.size());
  return table;
}

}  // namespace tenon::expr
