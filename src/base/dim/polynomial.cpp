// The normal form: its order, sums and products.

#include <algorithm>
#include <atomic>
#include <numeric>

#include "base/dim/terms.h"
#include "base/fail.h"

namespace tenon::algebra {
namespace {

// Real models stay below a few hundred. Repeated squaring would otherwise take exponential time.
constexpr int64_t kMostWeight = 10'000;

void check_weight(int64_t weight) {
  if (weight > kMostWeight) {
    unsupported("a dimension's formula has grown too complex; give the model's inputs fixed sizes");
  }
}

int64_t weight_of(const Term& term) {
  int64_t weight = 1;
  for (const auto& atom : term.factors) {
    ++weight;
    for (const Dim& operand : atom->operands) {
      if (!operand.is_constant()) weight += Dim::Terms::of(operand)->weight;
    }
  }
  return weight;
}

/// Shorter ranges come first. On factors this is a monomial order, which division relies on.
template <class Range, class Compare>
std::strong_ordering compare_ranges(const Range& a, const Range& b, Compare compare_items) {
  if (a.size() != b.size()) return a.size() <=> b.size();
  return std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(), b.end(),
                                                compare_items);
}

std::strong_ordering compare_atoms(const std::shared_ptr<const Atom>& a,
                                   const std::shared_ptr<const Atom>& b) {
  if (a == b) return std::strong_ordering::equal;
  if (a->kind != b->kind) return a->kind <=> b->kind;
  if (a->kind == Atom::Kind::symbol) return a->symbol.id <=> b->symbol.id;
  return compare_ranges(a->operands, b->operands, compare);
}

std::strong_ordering compare_factors(const Term& a, const Term& b) {
  return compare_ranges(a.factors, b.factors, compare_atoms);
}

std::strong_ordering compare_terms(const Term& a, const Term& b) {
  const std::strong_ordering order = compare_factors(a, b);
  return order != 0 ? order : a.coefficient <=> b.coefficient;
}

Dim from_atom(Atom atom) {
  return sum_of({Term{1, {std::make_shared<const Atom>(std::move(atom))}}});
}

/// a + sign * b
Dim add(const Dim& a, const Dim& b, int sign) {
  const int64_t offset = narrow(Wide{offset_of(a)} + sign * Wide{offset_of(b)});
  if (a.is_constant() && b.is_constant()) return offset;
  std::vector<Term> terms(terms_of(a).begin(), terms_of(a).end());
  for (const Term& term : terms_of(b)) {
    terms.push_back({narrow(sign * Wide{term.coefficient}), term.factors});
  }
  return sum_of(std::move(terms), offset);
}

std::vector<Term> terms_with_offset(const Dim& dim) {
  std::vector<Term> terms(terms_of(dim).begin(), terms_of(dim).end());
  if (offset_of(dim) != 0) terms.push_back({offset_of(dim), {}});
  return terms;
}

Dim multiply(const std::vector<Term>& a, const std::vector<Term>& b) {
  check_weight(static_cast<int64_t>(a.size() * b.size()));
  std::vector<Term> terms;
  terms.reserve(a.size() * b.size());
  for (const Term& left : a) {
    for (const Term& right : b) {
      Term term{narrow(Wide{left.coefficient} * right.coefficient), {}};
      std::ranges::merge(left.factors, right.factors, std::back_inserter(term.factors),
                         atom_precedes);
      terms.push_back(std::move(term));
    }
  }
  return sum_of(std::move(terms));
}

}  // namespace

int64_t narrow(Wide value) {
  if (value < kLowest || value > kHighest) invalid("a dimension does not fit in 64 bits");
  return static_cast<int64_t>(value);
}

std::strong_ordering compare(const Dim& a, const Dim& b) {
  if (Dim::Terms::of(a) != Dim::Terms::of(b)) {
    const std::strong_ordering order = compare_ranges(terms_of(a), terms_of(b), compare_terms);
    if (order != 0) return order;
  }
  return offset_of(a) <=> offset_of(b);
}

bool atom_precedes(const std::shared_ptr<const Atom>& a, const std::shared_ptr<const Atom>& b) {
  return compare_atoms(a, b) < 0;
}

Dim sum_of(std::vector<Term> terms, int64_t offset) {
  std::ranges::sort(terms, [](const Term& a, const Term& b) { return compare_factors(a, b) < 0; });
  Dim::Terms sum;
  for (Term& term : terms) {
    if (term.factors.empty()) {
      offset = narrow(Wide{offset} + term.coefficient);
    } else if (!sum.list.empty() && compare_factors(sum.list.back(), term) == 0) {
      sum.list.back().coefficient = narrow(Wide{sum.list.back().coefficient} + term.coefficient);
    } else {
      sum.list.push_back(std::move(term));
    }
  }
  std::erase_if(sum.list, [](const Term& term) { return term.coefficient == 0; });
  if (sum.list.empty()) return offset;

  for (const Term& term : sum.list) sum.weight += weight_of(term);
  check_weight(sum.weight);
  return Dim::Terms::assemble(offset, std::make_shared<const Dim::Terms>(std::move(sum)));
}

Dim make_atom(Atom::Kind kind, Dims operands) {
  const Bounds bounds = bounds_of(kind, operands);
  return from_atom({.kind = kind, .operands = std::move(operands), .bounds = bounds});
}

const Atom* as_atom(const Dim& dim) {
  const std::span<const Term> terms = terms_of(dim);
  if (terms.size() != 1 || terms[0].coefficient != 1 || offset_of(dim) != 0) return nullptr;
  return terms[0].sole_atom();
}

int64_t common_divisor(const Dim& dim, int64_t start) {
  const auto magnitude = [](int64_t x) { return static_cast<uint64_t>(x < 0 ? -Wide{x} : x); };
  uint64_t divisor = magnitude(start);
  for (const Term& term : terms_of(dim)) divisor = std::gcd(divisor, magnitude(term.coefficient));
  return divisor > uint64_t{kHighest} ? 1 : static_cast<int64_t>(divisor);
}

}  // namespace tenon::algebra

namespace tenon {

Symbol Symbol::fresh(std::string name) {
  static std::atomic<int64_t> last_id = 0;
  return {++last_id, std::move(name)};
}

Dim::Dim(const Symbol& symbol)
    : Dim(algebra::from_atom({.symbol = symbol, .bounds = {.low = 0}})) {}

bool operator==(const Dim& a, const Dim& b) {
  return a.constant_ == b.constant_ && (a.terms_ == b.terms_ || algebra::compare(a, b) == 0);
}

Dim operator+(const Dim& a, const Dim& b) {
  return algebra::add(a, b, 1);
}

Dim operator-(const Dim& a, const Dim& b) {
  return algebra::add(a, b, -1);
}

Dim operator*(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) {
    return algebra::narrow(algebra::Wide{a.constant_} * b.constant_);
  }
  if (a == 1) return b;
  if (b == 1) return a;
  return algebra::multiply(algebra::terms_with_offset(a), algebra::terms_with_offset(b));
}

}  // namespace tenon
