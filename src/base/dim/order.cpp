// What can be proved about the order of dimensions, and the operations that gain from it.

#include <algorithm>

#include "base/dim/terms.h"

namespace tenon::algebra {
namespace {

int64_t saturate(Wide value) {
  return static_cast<int64_t>(std::clamp<Wide>(value, kLowest, kHighest));
}

/// Empty if the product of the factors may not fit in 64 bits; `lowest` asks for the lower end.
std::optional<Wide> extreme_of(const Term& term, bool lowest) {
  const bool low_factors = lowest == (term.coefficient > 0);
  int64_t product = 1;
  for (const auto& atom : term.factors) {
    if (atom->bounds.low < 0 && term.factors.size() > 1) return std::nullopt;
    const int64_t end = low_factors ? atom->bounds.low : atom->bounds.high;
    if (__builtin_mul_overflow(product, end, &product)) return std::nullopt;
  }
  return Wide{product} * term.coefficient;
}

int64_t extreme_of(const Dim& dim, bool lowest) {
  Wide sum = offset_of(dim);
  for (const Term& term : terms_of(dim)) {
    const std::optional<Wide> extreme = extreme_of(term, lowest);
    if (!extreme || __builtin_add_overflow(sum, *extreme, &sum)) return lowest ? kLowest : kHighest;
  }
  return saturate(sum);
}

/// Intervals alone miss that n - n / 2 or n - min(n, 8) is never negative. This replaces an atom by
/// what bounds it, so that like terms cancel, and tries again until its budget is spent.
class Prover {
 public:
  bool non_negative(const Dim& dim) {
    if (extreme_of(dim, true) >= 0) return true;
    for (const Term& term : terms_of(dim)) {
      const Atom* atom = term.sole_atom();
      if (atom == nullptr || atom->kind == Atom::Kind::symbol) continue;
      if (--budget_ < 0) return false;
      if (non_negative(dim - sum_of({term}), term.coefficient, *atom)) return true;
    }
    return false;
  }

 private:
  /// Proves rest + coefficient * atom >= 0.
  bool non_negative(const Dim& rest, int64_t coefficient, const Atom& atom) {
    if (atom.kind == Atom::Kind::quotient) {
      // x - (d - 1) <= d * (x / d) <= x, and an integer above -1 is not negative.
      const Dim& divisor = atom.operands[1];
      if (!divisor.is_constant()) return false;
      const Dim slack = divisor - 1;
      const Dim bound = coefficient > 0 ? atom.operands[0] - slack : atom.operands[0];
      return non_negative(rest * divisor + bound * coefficient + slack);
    }
    const auto holds = [&](const Dim& operand) {
      return non_negative(rest + operand * coefficient);
    };
    const bool one_is_enough = atom.kind == (coefficient > 0 ? Atom::Kind::max : Atom::Kind::min);
    return one_is_enough ? std::ranges::any_of(atom.operands, holds)
                         : std::ranges::all_of(atom.operands, holds);
  }

  int budget_ = 24;
};

/// True only if provably a + margin <= b.
bool at_most(const Dim& a, const Dim& b, int64_t margin = 0) {
  if (Wide{extreme_of(a, false)} + margin <= extreme_of(b, true)) return true;
  try {
    return Prover().non_negative(b - a - margin);
  } catch (const Error&) {
    return false;  // The proof overflowed or grew too large, which says nothing about a and b.
  }
}

bool precedes(const Dim& a, const Dim& b) {
  return compare(a, b) < 0;
}

Dim symmetric_atom(Atom::Kind kind, Dims operands) {
  std::ranges::sort(operands, precedes);
  operands.erase(std::ranges::unique(operands).begin(), operands.end());
  return make_atom(kind, std::move(operands));
}

/// Whether broadcasting gives `a` for sure: it is never 1, or is 1 only when `b` is too.
bool dominates(const Dim& a, const Dim& b) {
  if (differ(a, 1)) return true;
  // Substituting into a broadcast would ask this again for each operand, in exponential time.
  if (const Atom* atom = as_atom(b); atom != nullptr && atom->kind == Atom::Kind::broadcast) {
    return std::ranges::all_of(atom->operands, [&](const Dim& each) { return dominates(a, each); });
  }
  const std::optional<Symbol> symbol = a.symbol();
  try {
    return symbol && b.substitute({{symbol->id, 1}}) == 1;
  } catch (const InvalidError&) {
    return false;  // `b` has no value there.
  }
}

}  // namespace

Bounds bounds_of(const Dim& dim) {
  return {extreme_of(dim, true), extreme_of(dim, false)};
}

Bounds bounds_of(Atom::Kind kind, const Dims& operands) {
  Bounds a = bounds_of(operands[0]);
  if (kind == Atom::Kind::quotient) {
    const Dim& divisor = operands[1];
    if (!divisor.is_constant()) {
      return a.low >= 0 && divisor.is_non_negative() ? Bounds{0, a.high} : Bounds{};
    }
    // An end that is saturated stands for "unknown", and stays so.
    if (a.low != kLowest) a.low = narrow(floor_quotient(a.low, divisor.value()));
    if (a.high != kHighest) a.high = narrow(floor_quotient(a.high, divisor.value()));
    return a;
  }
  for (const Dim& operand : std::span(operands).subspan(1)) {
    const Bounds b = bounds_of(operand);
    a.low = kind == Atom::Kind::max ? std::max(a.low, b.low) : std::min(a.low, b.low);
    a.high = kind == Atom::Kind::min ? std::min(a.high, b.high) : std::max(a.high, b.high);
  }
  return a;
}

}  // namespace tenon::algebra

namespace tenon {

using algebra::at_most;
using algebra::Atom;

bool Dim::is_non_negative() const {
  return is_constant() ? constant_ >= 0 : at_most(0, *this);
}

bool differ(const Dim& a, const Dim& b) {
  if (a == b) return false;
  if (a.is_constant() && b.is_constant()) return true;
  // An even number is never an odd one.
  const int64_t step = algebra::common_divisor(a, algebra::common_divisor(b));
  if ((algebra::Wide{algebra::offset_of(a)} - algebra::offset_of(b)) % step != 0) return true;
  return at_most(a, b, 1) || at_most(b, a, 1);
}

Dim min(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) return std::min(a.constant_, b.constant_);
  if (at_most(a, b)) return a;
  if (at_most(b, a)) return b;
  return algebra::symmetric_atom(Atom::Kind::min, {a, b});
}

Dim max(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) return std::max(a.constant_, b.constant_);
  if (at_most(a, b)) return b;
  if (at_most(b, a)) return a;
  return algebra::symmetric_atom(Atom::Kind::max, {a, b});
}

Dim broadcast(const Dim& a, const Dim& b) {
  if (a == b || b == 1) return a;
  if (a == 1) return b;
  if (a.is_constant()) return a;
  if (b.is_constant()) return b;
  if (algebra::dominates(a, b)) return a;
  if (algebra::dominates(b, a)) return b;

  // One flat set of operands, so that a chain of residual sums does not grow.
  Dims operands;
  for (const Dim& dim : {a, b}) {
    const Atom* atom = algebra::as_atom(dim);
    if (atom != nullptr && atom->kind == Atom::Kind::broadcast) {
      operands.insert(operands.end(), atom->operands.begin(), atom->operands.end());
    } else {
      operands.push_back(dim);
    }
  }
  return algebra::symmetric_atom(Atom::Kind::broadcast, std::move(operands));
}

}  // namespace tenon
