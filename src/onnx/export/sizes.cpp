// Symbolic dimensions, as nodes that work them out.

#include <algorithm>

#include "onnx/export/emitter.h"

namespace tenon::exporter {

void Emitter::note_shape(const Name& x, const Dims& shape) {
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (!shape[axis].is_constant()) sizes_.try_emplace(shape[axis], Size{x, axis});
  }
}

Name Emitter::sizes(const Dims& dims) {
  if (is_constant(dims)) return integers(to_shape(dims));
  Names parts;
  for (const Dim& dim : dims) parts.push_back(size(dim));
  return parts.size() == 1 ? parts[0] : emit("Concat", parts, {{"axis", int64_t{0}}});
}

Name Emitter::size(const Dim& dim) {
  if (dim.is_constant()) return integers({dim.value()});
  auto known = sizes_.find(dim);
  if (known == sizes_.end()) known = sizes_.emplace(dim, Size{compute(dim)}).first;
  if (const auto [tensor, axis] = known->second; axis) {
    known->second = {emit("Gather", {emit("Shape", {tensor}), integers({*axis})})};
  }
  return known->second.tensor;
}

Name Emitter::compute(const Dim& dim) {
  if (const algebra::Atom* atom = algebra::as_atom(dim)) return compute(*atom);
  const auto join = [this](std::string_view op, Name& total, const Name& operand) {
    total = total.empty() ? operand : emit(op, {total, operand});
  };
  Name sum;
  for (const algebra::Term& term : algebra::terms_of(dim)) {
    Name product;
    for (const auto& atom : term.factors) {
      join("Mul", product, size(algebra::sum_of({{1, {atom}}})));
    }
    if (term.coefficient != 1) join("Mul", product, size(term.coefficient));
    join("Add", sum, product);
  }
  if (const int64_t offset = algebra::offset_of(dim); offset != 0) join("Add", sum, size(offset));
  return sum;
}

Name Emitter::compute(const algebra::Atom& atom) {
  using enum algebra::Atom::Kind;
  if (atom.kind == symbol) {
    unsupported("the size {} is not that of any tensor, so ONNX cannot name it", atom.symbol.name);
  }
  Name a = size(atom.operands[0]);
  for (const Dim& operand : std::span(atom.operands).subspan(1)) {
    const Name b = size(operand);
    if (atom.kind == quotient) {
      // Div truncates, while Mod takes the sign of the divisor.
      const bool truncates = atom.operands[0].is_non_negative() && operand.is_non_negative();
      a = emit("Div", {truncates ? a : emit("Sub", {a, emit("Mod", {a, b})}), b});
    } else if (atom.kind == broadcast) {
      a = emit("Where", {emit("Equal", {a, size(1)}), b, a});
    } else {
      a = emit(atom.kind == min ? "Min" : "Max", {a, b});
    }
  }
  return a;
}

}  // namespace tenon::exporter
