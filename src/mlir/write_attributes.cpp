#include "mlir/write_attributes.h"

#include "base/dim/terms.h"
#include "mlir/formulas.h"

namespace tenon::mlir {
namespace {

constexpr size_t kSum = 0;
constexpr size_t kProduct = 1;

std::string formula_text(size_t formula, const std::vector<std::string>& operands) {
  if (operands.size() == 1) return operands[0];
  return fmt::format("[\"{}\", {}]", kFormulas.at(formula).name, fmt::join(operands, ", "));
}

}  // namespace

std::string AttributeWriter::text(const std::vector<float>& values) {
  std::string literal = "array<f32";
  for (size_t i = 0; i < values.size(); ++i) {
    literal += (i == 0 ? ": " : ", ") + float_literal(values[i]);
  }
  return literal + ">";
}

std::string AttributeWriter::text(const prim::Custom::Attributes& attributes) {
  std::vector<std::string> entries;
  for (const auto& [name, value] : attributes) {
    entries.push_back(string_literal(name) + " = " +
                      std::visit([this](const auto& each) { return this->text(each); }, value));
  }
  return fmt::format("{{{}}}", fmt::join(entries, ", "));
}

std::string AttributeWriter::text(const Symbol& symbol) {
  std::string& key = symbols_[symbol.id];
  if (key.empty()) {
    const int count = ++namesakes_[symbol.name];
    const bool is_bare = count == 1 && !symbol.name.contains('#');
    key = string_literal(is_bare ? symbol.name : fmt::format("{}#{}", symbol.name, count));
  }
  return key;
}

std::string AttributeWriter::text(const Dim& dim) {
  const auto text_of = [this](const algebra::Atom& atom) {
    if (atom.kind == algebra::Atom::Kind::symbol) return text(atom.symbol);
    std::vector<std::string> operands;
    operands.reserve(atom.operands.size());
    for (const Dim& operand : atom.operands) operands.push_back(text(operand));
    return formula_text(kProduct + static_cast<size_t>(atom.kind), operands);
  };
  std::vector<std::string> terms;
  for (const algebra::Term& term : algebra::terms_of(dim)) {
    std::vector<std::string> factors;
    if (term.coefficient != 1) factors.push_back(text(term.coefficient));
    for (const auto& atom : term.factors) factors.push_back(text_of(*atom));
    terms.push_back(formula_text(kProduct, factors));
  }
  if (const int64_t offset = algebra::offset_of(dim); offset != 0 || terms.empty()) {
    terms.push_back(text(offset));
  }
  return formula_text(kSum, terms);
}

}  // namespace tenon::mlir
