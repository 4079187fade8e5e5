#include "engine/file/formulas.h"

#include "base/dim/terms.h"
#include "engine/file/numbering.h"

namespace tenon::file {
namespace {

using algebra::Atom;
using Kind = schema::FormulaKind;

Kind kind_of(const Atom& atom) {
  switch (atom.kind) {
    case Atom::Kind::quotient: return Kind::quotient;
    case Atom::Kind::min: return Kind::min;
    case Atom::Kind::max: return Kind::max;
    case Atom::Kind::broadcast: return Kind::broadcast;
    case Atom::Kind::symbol: break;
  }
  return Kind::symbol;
}

Dim combine(Kind kind, const Dim& a, const Dim& b) {
  switch (kind) {
    case Kind::sum: return a + b;
    case Kind::product: return a * b;
    case Kind::quotient: return floor_divide(a, b);
    case Kind::min: return min(a, b);
    case Kind::max: return max(a, b);
    case Kind::broadcast: return broadcast(a, b);
    default: throw UnknownNumber("kind of formula", static_cast<int>(kind));
  }
}

const Dim& at(const Dims& dims, int64_t position) {
  if (position < 0 || position >= std::ssize(dims)) invalid("a formula lacks an operand");
  return dims[position];
}

Dim evaluate(const schema::Formula& formula, const Dims& symbols, const Dims& earlier) {
  if (formula.kind() == Kind::constant) return formula.value();
  if (formula.kind() == Kind::symbol) return at(symbols, formula.value());
  std::optional<Dim> result;
  for (const uint32_t operand : *formula.operands()) {
    result = result ? combine(formula.kind(), *result, at(earlier, operand)) : at(earlier, operand);
  }
  if (!result) invalid("a formula has no operands");
  return *result;
}

}  // namespace

uint32_t FormulaWriter::add(const Dim& dim) {
  const uint32_t offset = add(Formula{Kind::constant, algebra::offset_of(dim)});
  if (dim.is_constant()) return offset;

  Formula sum{Kind::sum};
  for (const algebra::Term& term : algebra::terms_of(dim)) {
    Formula product{Kind::product, 0, {add(Dim(term.coefficient))}};
    for (const auto& atom : term.factors) {
      Formula factor{kind_of(*atom), atom->symbol.id};
      if (factor.kind == Kind::symbol) symbols_.emplace(atom->symbol.id, atom->symbol.name);
      for (const Dim& operand : atom->operands) factor.operands.push_back(add(operand));
      product.operands.push_back(add(factor));
    }
    sum.operands.push_back(add(product));
  }
  sum.operands.push_back(offset);
  return add(sum);
}

uint32_t FormulaWriter::add(const Formula& formula) {
  const auto [found, is_new] = positions_.try_emplace(formula, formulas_.size());
  if (is_new) formulas_.push_back(formula);
  return found->second;
}

void FormulaWriter::finish(flatbuffers::FlatBufferBuilder& builder,
                           flatbuffers::Offset<schema::Graph> graph) const {
  // In the order of their ids, on which the order of a dimension's terms depends.
  std::vector<flatbuffers::Offset<flatbuffers::String>> names;
  std::map<int64_t, int64_t> numbers;
  for (const auto& [id, name] : symbols_) {
    numbers[id] = std::ssize(names);
    names.push_back(builder.CreateString(name));
  }
  std::vector<flatbuffers::Offset<schema::Formula>> formulas;
  formulas.reserve(formulas_.size());
  for (const auto& [kind, value, operands] : formulas_) {
    formulas.push_back(schema::CreateFormulaDirect(
        builder, kind, kind == Kind::symbol ? numbers.at(value) : value, &operands));
  }
  builder.Finish(schema::CreateModelDirect(builder, &names, &formulas, graph));
}

Dims read_formulas(const schema::Model& model) {
  Dims symbols;
  for (const auto* name : *model.symbols()) symbols.emplace_back(Symbol::fresh(name->str()));
  Dims dims;
  for (const auto* formula : *model.formulas()) dims.push_back(evaluate(*formula, symbols, dims));
  return dims;
}

}  // namespace tenon::file
