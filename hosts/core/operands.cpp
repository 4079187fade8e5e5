#include "core/operands.h"

#include <algorithm>

#include "base/dim/terms.h"
#include "base/shape.h"

namespace tenon::hosts {
namespace {

using Kind = Formula::Kind;
using Meanings = std::map<int64_t, Formula>;

Formula formula_of(const Dim& dim, const Meanings& meanings);

Formula combine(Kind kind, std::vector<Formula> operands) {
  Formula result = std::move(operands.front());
  for (Formula& next : std::span(operands).subspan(1)) {
    result = {.kind = kind, .operands = {std::move(result), std::move(next)}};
  }
  return result;
}

Formula formula_of(const algebra::Atom& atom, const Meanings& meanings) {
  using enum algebra::Atom::Kind;
  std::vector<Formula> operands;
  operands.reserve(atom.operands.size());
  for (const Dim& operand : atom.operands) operands.push_back(formula_of(operand, meanings));
  switch (atom.kind) {
    case quotient: return combine(Kind::divide, std::move(operands));
    case min: return combine(Kind::min, std::move(operands));
    case max: return combine(Kind::max, std::move(operands));
    case broadcast: return combine(Kind::broadcast, std::move(operands));
    case symbol: break;
  }
  return meanings.at(atom.symbol.id);
}

Formula formula_of(const Dim& dim, const Meanings& meanings) {
  std::vector<Formula> terms;
  for (const algebra::Term& term : algebra::terms_of(dim)) {
    std::vector<Formula> factors;
    if (term.coefficient != 1) factors.push_back({.value = term.coefficient});
    for (const auto& atom : term.factors) factors.push_back(formula_of(*atom, meanings));
    terms.push_back(combine(Kind::multiply, std::move(factors)));
  }
  const int64_t offset = algebra::offset_of(dim);
  if (offset != 0 || terms.empty()) terms.push_back({.value = offset});
  return combine(Kind::add, std::move(terms));
}

}  // namespace

Operands::Operands(std::span<const Input> inputs) {
  for (const auto& [dtype, shape, constant] : inputs) {
    const int64_t input = std::ssize(list_);
    Type type{dtype};
    for (const int64_t size : shape) {
      if (size >= 0) {
        type.shape.emplace_back(size);
        continue;
      }
      const Symbol symbol = Symbol::fresh(fmt::format("input{}[{}]", input, type.rank()));
      meanings_[symbol.id] = {Kind::input, input, type.rank()};
      type.shape.emplace_back(symbol);
    }
    list_.push_back({std::move(type), constant});
  }
}

Operands Operands::with_shapes(std::span<const Shape> shapes) const {
  if (shapes.size() != list_.size()) {
    invalid("it has {} inputs, but was set up for {}", shapes.size(), list_.size());
  }
  Operands sized = *this;
  for (size_t index = 0; index < shapes.size(); ++index) {
    element_count(shapes[index]);  // Refuses negative and overflowing sizes.
    Dims& dims = sized.list_[index].type->shape;
    const Dims given = to_dims(shapes[index]);
    if (!std::ranges::equal(dims, given, std::not_fn(differ))) {
      invalid("input {} has the shape {}, but was set up for {}", index, given, dims);
    }
    dims = given;
  }
  return sized;
}

Outputs Operands::express(const plugin::Signature& signature) const {
  Outputs outputs;
  Meanings meanings = meanings_;
  for (int64_t found = 0; found < std::ssize(signature.symbols); ++found) {
    meanings[signature.symbols[found].id] = {Kind::found, found};
    outputs.most.push_back(formula_of(max(signature.most[found], 0), meanings));
  }
  for (const Type& type : signature.results) {
    if (type.quantization) unsupported("other runtimes cannot take its quantised output");
    Outputs::Output& output = outputs.tensors.emplace_back(Outputs::Output{type.dtype});
    for (const Dim& dim : type.shape) output.shape.push_back(formula_of(dim, meanings));
  }
  return outputs;
}

}  // namespace tenon::hosts
