// Floor division.

#include <algorithm>

#include "base/dim/terms.h"
#include "base/fail.h"

namespace tenon::algebra {
namespace {

/// Merging nested divisions multiplies their divisors, and stops here to keep clear of overflow.
constexpr int64_t kLargestMergedDivisor = int64_t{1} << 30;

/// Divides each coefficient, and the offset, on its own.
Dim divide_coefficients(const Dim& dim, int64_t divisor) {
  std::vector<Term> terms;
  for (const Term& term : terms_of(dim)) {
    terms.push_back({narrow(floor_quotient(term.coefficient, divisor)), term.factors});
  }
  return sum_of(std::move(terms), narrow(floor_quotient(offset_of(dim), divisor)));
}

/// (x / e + rest) / d is (x + e * rest) / (e * d), so a chain of strides stays one division.
std::optional<Dim> merge_nested(const Dim& dividend, int64_t divisor) {
  for (const Term& term : terms_of(dividend)) {
    const Atom* atom = term.sole_atom();
    if (term.coefficient != 1 || atom == nullptr || atom->kind != Atom::Kind::quotient) continue;
    const Dim& inner = atom->operands[1];
    if (!inner.is_constant() || inner.value() > kLargestMergedDivisor / divisor) continue;
    return floor_divide(atom->operands[0] + inner * (dividend - sum_of({term})), inner * divisor);
  }
  return std::nullopt;
}

/// For divisor > 0. What stays inside the atom has its coefficients and offset in [0, divisor).
Dim divide_by_constant(const Dim& dividend, int64_t divisor) {
  Dim whole = divide_coefficients(dividend, divisor);
  Dim rest = dividend - whole * divisor;
  const Bounds bounds = bounds_of(rest);
  if (bounds.low >= 0 && bounds.high < divisor) return whole;

  const int64_t common = common_divisor(rest, divisor);
  rest = divide_coefficients(rest, common);
  divisor /= common;
  if (const std::optional<Dim> merged = merge_nested(rest, divisor)) return whole + *merged;
  return whole + make_atom(Atom::Kind::quotient, {rest, divisor});
}

/// Long division of polynomials. Empty if it leaves a remainder.
std::optional<Dim> divide_exactly(Dim dividend, const Dim& divisor) {
  const Term& leading = terms_of(divisor).back();
  Dim quotient;
  while (!dividend.is_constant()) {
    const Term& term = terms_of(dividend).back();
    if (Wide{term.coefficient} % leading.coefficient != 0 ||
        !std::ranges::includes(term.factors, leading.factors, atom_precedes)) {
      return std::nullopt;
    }
    Term ratio{narrow(Wide{term.coefficient} / leading.coefficient), {}};
    std::ranges::set_difference(term.factors, leading.factors, std::back_inserter(ratio.factors),
                                atom_precedes);
    const Dim step = sum_of({std::move(ratio)});
    quotient = quotient + step;
    dividend = dividend - step * divisor;
  }
  return dividend == 0 ? std::optional(quotient) : std::nullopt;
}

Dim divide_by_formula(const Dim& dividend, const Dim& divisor) {
  const int64_t common = common_divisor(divisor, offset_of(divisor));
  const std::optional<Dim> exact = divide_exactly(dividend, divide_coefficients(divisor, common));
  return exact ? floor_divide(*exact, common)
               : make_atom(Atom::Kind::quotient, {dividend, divisor});
}

}  // namespace

Wide floor_quotient(Wide a, Wide b) {
  if (b == 0) invalid("a dimension is divided by zero");
  const Wide quotient = a / b;
  return quotient * b != a && (a < 0) != (b < 0) ? quotient - 1 : quotient;
}

}  // namespace tenon::algebra

namespace tenon {

Dim floor_divide(const Dim& a, const Dim& b) {
  if (b == 1) return a;
  if (!b.is_constant()) return algebra::divide_by_formula(a, b);
  if (a.is_constant() || b == 0) {
    return algebra::narrow(algebra::floor_quotient(a.constant_, b.constant_));
  }
  if (b.constant_ < 0) return floor_divide(0 - a, 0 - b);
  return algebra::divide_by_constant(a, b.constant_);
}

Dim ceil_divide(const Dim& a, const Dim& b) {
  // The usual (a + b - 1) / b would overflow for the huge steps that a slice may have.
  if (b.is_constant()) return floor_divide(a - 1, b) + 1;
  // This form keeps an exact division exact.
  return 0 - floor_divide(0 - a, b);
}

}  // namespace tenon
