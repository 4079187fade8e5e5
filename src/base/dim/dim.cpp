// Walks over a dimension: substitution, symbols and text.

#include <algorithm>

#include "base/dim/terms.h"
#include "base/fail.h"

namespace tenon {
namespace {

using algebra::Atom;
using algebra::offset_of;
using algebra::Term;
using algebra::terms_of;
using algebra::Wide;

std::optional<Wide> value_of(const Dim& dim, const Bindings& bindings);

std::optional<Wide> value_of(const Atom& atom, const Bindings& bindings) {
  if (atom.kind == Atom::Kind::symbol) {
    const auto found = bindings.find(atom.symbol.id);
    return found == bindings.end() ? std::nullopt : std::optional<Wide>(found->second);
  }
  std::optional<Wide> a = value_of(atom.operands[0], bindings);
  for (const Dim& operand : std::span(atom.operands).subspan(1)) {
    const std::optional<Wide> b = value_of(operand, bindings);
    if (!a || !b) return std::nullopt;
    switch (atom.kind) {
      case Atom::Kind::quotient: a = algebra::floor_quotient(*a, *b); break;
      case Atom::Kind::min: a = std::min(*a, *b); break;
      case Atom::Kind::max: a = std::max(*a, *b); break;
      default: a = *a == 1 ? b : a;
    }
  }
  return a;
}

/// Empty if a symbol is not bound. It allocates nothing, and its 128 bits let a slice's end be near
/// the limits of int64 on the way to being clamped.
std::optional<Wide> value_of(const Dim& dim, const Bindings& bindings) {
  Wide sum = offset_of(dim);
  bool overflow = false;
  for (const Term& term : terms_of(dim)) {
    Wide product = term.coefficient;
    for (const auto& atom : term.factors) {
      const std::optional<Wide> factor = value_of(*atom, bindings);
      if (!factor) return std::nullopt;
      overflow |= __builtin_mul_overflow(product, *factor, &product);
    }
    overflow |= __builtin_add_overflow(sum, product, &sum);
  }
  if (overflow) invalid("the dimension {} does not fit in 64 bits", dim);
  return sum;
}

Dim substitute_atom(const Atom& atom, const Bindings& bindings) {
  if (atom.kind == Atom::Kind::symbol) {
    const auto found = bindings.find(atom.symbol.id);
    return found == bindings.end() ? Dim(atom.symbol) : Dim(found->second);
  }
  Dim a = atom.operands[0].substitute(bindings);
  for (const Dim& operand : std::span(atom.operands).subspan(1)) {
    const Dim b = operand.substitute(bindings);
    switch (atom.kind) {
      case Atom::Kind::quotient: a = floor_divide(a, b); break;
      case Atom::Kind::min: a = min(a, b); break;
      case Atom::Kind::max: a = max(a, b); break;
      default: a = broadcast(a, b);
    }
  }
  return a;
}

std::string grouped_text(const Dim& dim) {
  return dim.is_constant() || dim.symbol() ? dim.to_string() : fmt::format("({})", dim);
}

std::string text_of(const Atom& atom) {
  const auto call = [&](std::string_view name) {
    return fmt::format("{}({})", name, fmt::join(atom.operands, ", "));
  };
  switch (atom.kind) {
    case Atom::Kind::symbol: return atom.symbol.name;
    case Atom::Kind::min: return call("min");
    case Atom::Kind::max: return call("max");
    case Atom::Kind::broadcast: return call("broadcast");
    case Atom::Kind::quotient: break;
  }
  return fmt::format("floor({}/{})", grouped_text(atom.operands[0]),
                     grouped_text(atom.operands[1]));
}

void append_term(std::string& text, const Term& term) {
  const bool negative = term.coefficient < 0;
  if (text.empty()) {
    text = negative ? "-" : "";
  } else {
    text += negative ? " - " : " + ";
  }
  std::vector<std::string> parts;
  const Wide magnitude = negative ? -Wide{term.coefficient} : term.coefficient;
  if (magnitude != 1 || term.factors.empty()) parts.push_back(fmt::format("{}", magnitude));
  for (const auto& atom : term.factors) parts.push_back(text_of(*atom));
  text += fmt::format("{}", fmt::join(parts, "*"));
}

}  // namespace

int64_t Dim::fail_not_constant() const {
  unsupported("the dimension {} must be known when the model is loaded", *this);
}

std::optional<Symbol> Dim::symbol() const {
  const Atom* atom = algebra::as_atom(*this);
  if (atom == nullptr || atom->kind != Atom::Kind::symbol) return std::nullopt;
  return atom->symbol;
}

void Dim::collect_symbols(std::vector<int64_t>& ids) const {
  for (const Term& term : terms_of(*this)) {
    for (const auto& atom : term.factors) {
      if (atom->kind == Atom::Kind::symbol && !std::ranges::contains(ids, atom->symbol.id)) {
        ids.push_back(atom->symbol.id);
      }
      for (const Dim& operand : atom->operands) operand.collect_symbols(ids);
    }
  }
}

Dim Dim::substitute(const Bindings& bindings) const {
  if (is_constant() || bindings.empty()) return *this;
  if (const std::optional<Wide> value = value_of(*this, bindings)) return algebra::narrow(*value);

  Dim sum = constant_;
  for (const Term& term : terms_of(*this)) {
    Dim product = term.coefficient;
    for (const auto& atom : term.factors) product = product * substitute_atom(*atom, bindings);
    sum = sum + product;
  }
  return sum;
}

std::string Dim::to_string() const {
  std::string text;
  for (const Term& term : terms_of(*this)) append_term(text, term);
  if (constant_ != 0 || text.empty()) append_term(text, {constant_, {}});
  return text;
}

Dim product(const Dims& dims) {
  Dim result = 1;
  for (const Dim& dim : dims) result = result * dim;
  return result;
}

bool is_constant(const Dims& dims) {
  return std::ranges::all_of(dims, &Dim::is_constant);
}

Dims to_dims(const Shape& shape) {
  return {shape.begin(), shape.end()};
}

Shape to_shape(const Dims& dims) {
  Shape shape(dims.size());
  std::ranges::transform(dims, shape.begin(), &Dim::value);
  return shape;
}

}  // namespace tenon
