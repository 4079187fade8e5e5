#pragma once

#include <compare>
#include <limits>
#include <span>

#include "base/dim.h"

// The inside of `Dim`: a polynomial with integer coefficients, whose variables are atoms.

namespace tenon::algebra {

/// Holds any product of two dimensions.
using Wide = __int128;

inline constexpr int64_t kLowest = std::numeric_limits<int64_t>::min();
inline constexpr int64_t kHighest = std::numeric_limits<int64_t>::max();

/// Both ends are included.
struct Bounds {
  int64_t low = kLowest;
  int64_t high = kHighest;
};

/// What a polynomial cannot express.
struct Atom {
  enum class Kind : uint8_t { symbol, quotient, min, max, broadcast };

  Kind kind = Kind::symbol;
  Symbol symbol;
  Dims operands;
  Bounds bounds;
};

/// Sorted; a power repeats its atom.
using Factors = std::vector<std::shared_ptr<const Atom>>;

struct Term {
  int64_t coefficient = 1;
  Factors factors;

  /// Null unless the term is a multiple of one atom.
  const Atom* sole_atom() const { return factors.size() == 1 ? factors[0].get() : nullptr; }
};

}  // namespace tenon::algebra

namespace tenon {

struct Dim::Terms {
  /// Sorted by their factors, which are distinct. No coefficient is 0.
  std::vector<algebra::Term> list;
  /// The number of terms and atoms at all depths, which is what a walk over them costs.
  int64_t weight = 0;

  static const Terms* of(const Dim& dim) { return dim.terms_.get(); }
  static int64_t offset_of(const Dim& dim) { return dim.constant_; }
  static Dim assemble(int64_t offset, std::shared_ptr<const Terms> terms) {
    Dim dim(offset);
    dim.terms_ = std::move(terms);
    return dim;
  }
};

}  // namespace tenon

namespace tenon::algebra {

/// A dimension is its offset plus its terms.
inline int64_t offset_of(const Dim& dim) {
  return Dim::Terms::offset_of(dim);
}
inline std::span<const Term> terms_of(const Dim& dim) {
  if (dim.is_constant()) return {};
  return Dim::Terms::of(dim)->list;
}

/// The normal form of any sum. A term without factors is a constant.
Dim sum_of(std::vector<Term> terms, int64_t offset = 0);
/// The atom as it is given, without simplification.
Dim make_atom(Atom::Kind kind, Dims operands);
/// Null unless `dim` is exactly one atom.
const Atom* as_atom(const Dim& dim);
/// The greatest common divisor of the terms' coefficients and `start`, or 1 if it would not fit.
int64_t common_divisor(const Dim& dim, int64_t start = 0);

/// A total order on normal forms.
std::strong_ordering compare(const Dim& a, const Dim& b);
bool atom_precedes(const std::shared_ptr<const Atom>& a, const std::shared_ptr<const Atom>& b);

/// Throws `InvalidError` unless the value fits.
int64_t narrow(Wide value);
/// Throws `InvalidError` if `b` is 0.
Wide floor_quotient(Wide a, Wide b);

/// Takes every dimension and atom to fit in 64 bits.
Bounds bounds_of(const Dim& dim);
Bounds bounds_of(Atom::Kind kind, const Dims& operands);

}  // namespace tenon::algebra
