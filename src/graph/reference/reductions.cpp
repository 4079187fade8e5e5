// Primitives that work on whole rows.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "expr/scalar.h"
#include "graph/reference/arrays.h"
#include "graph/reference/primitives.h"

namespace tenon::reference {
namespace {

namespace scalar = expr::scalar;
using Kind = prim::Reduce::Kind;

/// The position of the first NaN, or else of the first of the greatest or least elements.
template <class T>
int64_t find_extreme(std::span<const T> row, bool greatest) {
  auto found = std::ranges::find_if(row, scalar::is_nan<T>);
  if (found == row.end()) {
    found = greatest ? std::ranges::max_element(row) : std::ranges::min_element(row);
  }
  return found - row.begin();
}

template <class T>
T extreme_of(std::span<const T> row, bool greatest, DType dtype) {
  if (!row.empty()) return row[find_extreme(row, greatest)];
  if constexpr (std::floating_point<T>) {
    return greatest ? -std::numeric_limits<T>::infinity() : std::numeric_limits<T>::infinity();
  } else {
    const scalar::Limits limits = scalar::limits_of(dtype);
    return greatest ? static_cast<T>(limits.lowest) : static_cast<T>(limits.highest);
  }
}

template <class T>
T sum_of(std::span<const T> row) {
  return std::accumulate(row.begin(), row.end(), T{0}, [](T a, T b) { return scalar::add(a, b); });
}

template <class T>
T mean_of(std::span<const T> row) {
  return scalar::divide(sum_of(row), static_cast<T>(row.size()));
}

template <class T>
T reduce_row(Kind kind, std::span<const T> row, DType dtype) {
  switch (kind) {
    case Kind::mean: return mean_of(row);
    case Kind::product: return std::accumulate(row.begin(), row.end(), T{1}, scalar::multiply<T>);
    case Kind::max:
    case Kind::min: return extreme_of(row, kind == Kind::max, dtype);
    case Kind::argmax:
    case Kind::argmin: return static_cast<T>(find_extreme(row, kind == Kind::argmax));
    case Kind::sum: break;
  }
  return sum_of(row);
}

/// Lets `change` rewrite each row that is not empty, in double.
template <class Change>
Tensor change_rows(const Call& call, std::span<const int> axes, const Change& change) {
  const Rows rows(call.shape, axes);
  const Tensor matrix = rows.gather(call.inputs[0], DType::f64);
  const std::span<double> values = matrix.values<double>();
  for (int64_t first = 0; first < matrix.size(); first += rows.length()) {
    change(values.subspan(first, rows.length()));
  }
  return rows.scatter(cast(matrix, call.dtype), call.shape);
}

}  // namespace

Tensor run(const prim::Reduce& reduce, const Call& call) {
  const Tensor& input = call.inputs[0];
  const Rows rows(input.shape(), reduce.axes);
  return with_accumulator(input.dtype(), [&]<class T>(T) {
    const Tensor matrix = rows.gather(input, dtype_of<T>());
    const Tensor result(dtype_of<T>(), call.shape);
    std::span<const T> rest = matrix.values<const T>();
    for (T& value : result.values<T>()) {
      value = reduce_row(reduce.kind, rest.first(rows.length()), input.dtype());
      rest = rest.subspan(rows.length());
    }
    return cast(result, call.dtype);
  });
}

Tensor run(const prim::Softmax& softmax, const Call& call) {
  return change_rows(call, {&softmax.axis, 1}, [&](std::span<double> row) {
    const auto best = std::ranges::max_element(row);
    const double greatest = *best;
    // Without the 1 of the best, beside which the others might be rounded away.
    double others = 0;
    for (const double& value : row)
      others += &value == &*best ? std::expm1(value - greatest) : std::exp(value - greatest);
    const double sum = 1 + others;
    const double log_sum = std::log1p(others);
    for (double& value : row) {
      value = softmax.log ? value - greatest - log_sum : std::exp(value - greatest) / sum;
    }
  });
}

Tensor run(const prim::Normalize& normalize, const Call& call) {
  return change_rows(call, normalize.axes, [&](std::span<double> row) {
    const double mean = mean_of<double>(row);
    for (double& value : row) value -= mean;
    const double squares = std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
    const double deviation =
        std::sqrt(squares / static_cast<double>(row.size()) + normalize.epsilon);
    for (double& value : row) value /= deviation;
  });
}

}  // namespace tenon::reference
