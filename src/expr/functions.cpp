// The vocabulary of pointwise functions.

#include "expr/trace.h"

namespace tenon::expr {
namespace {

template <class... Operands>
Traced record(Op op, const Operands&... operands) {
  return Traced::apply(op, std::array{operands...});
}

}  // namespace

Traced operator-(const Traced& x) {
  return record(Op::negate, x);
}
Traced operator!(const Traced& x) {
  return record(Op::bit_not, x);
}
Traced operator+(const Traced& a, const Traced& b) {
  return record(Op::add, a, b);
}
Traced operator-(const Traced& a, const Traced& b) {
  return record(Op::subtract, a, b);
}
Traced operator*(const Traced& a, const Traced& b) {
  return record(Op::multiply, a, b);
}
Traced operator/(const Traced& a, const Traced& b) {
  return record(Op::divide, a, b);
}
Traced operator&(const Traced& a, const Traced& b) {
  return record(Op::bit_and, a, b);
}
Traced operator|(const Traced& a, const Traced& b) {
  return record(Op::bit_or, a, b);
}
Traced operator^(const Traced& a, const Traced& b) {
  return record(Op::bit_xor, a, b);
}
Traced operator==(const Traced& a, const Traced& b) {
  return record(Op::equal, a, b);
}
Traced operator<(const Traced& a, const Traced& b) {
  return record(Op::less, a, b);
}
Traced operator<=(const Traced& a, const Traced& b) {
  return record(Op::less_equal, a, b);
}
Traced operator!=(const Traced& a, const Traced& b) {
  return !(a == b);
}
Traced operator>(const Traced& a, const Traced& b) {
  return b < a;
}
Traced operator>=(const Traced& a, const Traced& b) {
  return b <= a;
}

Traced abs(const Traced& x) {
  return record(Op::abs, x);
}
Traced floor(const Traced& x) {
  return record(Op::floor, x);
}
Traced ceil(const Traced& x) {
  return record(Op::ceil, x);
}
Traced round(const Traced& x) {
  return record(Op::round, x);
}
Traced sqrt(const Traced& x) {
  return record(Op::sqrt, x);
}
Traced exp(const Traced& x) {
  return record(Op::exp, x);
}
Traced log(const Traced& x) {
  return record(Op::log, x);
}
Traced sin(const Traced& x) {
  return record(Op::sin, x);
}
Traced cos(const Traced& x) {
  return record(Op::cos, x);
}
Traced tanh(const Traced& x) {
  return record(Op::tanh, x);
}
Traced erf(const Traced& x) {
  return record(Op::erf, x);
}
Traced sigmoid(const Traced& x) {
  return record(Op::sigmoid, x);
}

Traced remainder(const Traced& a, const Traced& b) {
  return record(Op::remainder, a, b);
}
Traced pow(const Traced& a, const Traced& b) {
  return record(Op::pow, a, b);
}
Traced min(const Traced& a, const Traced& b) {
  return record(Op::min, a, b);
}
Traced max(const Traced& a, const Traced& b) {
  return record(Op::max, a, b);
}
Traced clamp(const Traced& x, const Traced& low, const Traced& high) {
  return min(max(x, low), high);
}
Traced where(const Traced& condition, const Traced& yes, const Traced& no) {
  return record(Op::select, condition, yes, no);
}

}  // namespace tenon::expr
