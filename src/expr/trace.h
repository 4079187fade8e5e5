#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <span>

#include "expr/expr.h"

namespace tenon::expr {

/// A value inside a pointwise function that is being traced. Arithmetic on it records an
/// expression. A plain number takes the type of the value that it meets; other mixed types throw.
class Traced {
 public:
  Traced(double value);  // NOLINT(google-explicit-constructor)
  template <std::integral T>
  Traced(T value) : Traced(integer_literal(static_cast<int64_t>(value))) {}  // NOLINT

  static Traced input(int index, DType dtype);
  /// A typed constant, read from one element at `element`.
  static Traced constant(DType dtype, const void* element);
  /// Any operation but `input`, `constant` and `cast`. Constant operands are folded.
  static Traced apply(Op op, std::span<const Traced> operands);

  DType dtype() const;

  struct Term;

 private:
  explicit Traced(std::shared_ptr<const Term> term) : term_(std::move(term)) {}
  static Traced integer_literal(int64_t value);

  friend Traced cast(const Traced& x, DType dtype);
  friend Expr finish(const Traced& result);
  friend Traced call(const Expr& expr, std::span<const Traced> inputs);

  std::shared_ptr<const Term> term_;
};

/// The expression that computes `result`.
Expr finish(const Traced& result);
/// Replays `expr` on `inputs`. This is how expressions are composed.
Traced call(const Expr& expr, std::span<const Traced> inputs);

Traced cast(const Traced& x, DType dtype);
Traced operator-(const Traced& x);
Traced operator!(const Traced& x);
Traced operator+(const Traced& a, const Traced& b);
Traced operator-(const Traced& a, const Traced& b);
Traced operator*(const Traced& a, const Traced& b);
Traced operator/(const Traced& a, const Traced& b);
Traced operator&(const Traced& a, const Traced& b);
Traced operator|(const Traced& a, const Traced& b);
Traced operator^(const Traced& a, const Traced& b);
Traced operator==(const Traced& a, const Traced& b);
Traced operator!=(const Traced& a, const Traced& b);
Traced operator<(const Traced& a, const Traced& b);
Traced operator<=(const Traced& a, const Traced& b);
Traced operator>(const Traced& a, const Traced& b);
Traced operator>=(const Traced& a, const Traced& b);
Traced abs(const Traced& x);
Traced floor(const Traced& x);
Traced ceil(const Traced& x);
Traced round(const Traced& x);
Traced sqrt(const Traced& x);
Traced exp(const Traced& x);
Traced log(const Traced& x);
Traced sin(const Traced& x);
Traced cos(const Traced& x);
Traced tanh(const Traced& x);
Traced erf(const Traced& x);
Traced sigmoid(const Traced& x);
Traced remainder(const Traced& a, const Traced& b);
Traced pow(const Traced& a, const Traced& b);
Traced min(const Traced& a, const Traced& b);
Traced max(const Traced& a, const Traced& b);
/// min(max(x, low), high)
Traced clamp(const Traced& x, const Traced& low, const Traced& high);
Traced where(const Traced& condition, const Traced& yes, const Traced& no);

}  // namespace tenon::expr
