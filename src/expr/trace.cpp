#include "expr/trace.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <iterator>
#include <map>
#include <tuple>
#include <unordered_map>

#include "base/fail.h"
#include "expr/evaluate.h"
#include "expr/typing.h"

namespace tenon::expr {

/// A trace may be of any length, so nothing that walks terms recurses.
struct Traced::Term {
  using Pointers = std::vector<std::shared_ptr<const Term>>;

  Term(const Instruction& own, Pointers given, bool is_plain)
      : instruction(own), operands(std::move(given)), plain(is_plain) {}
  Term(const Term&) = delete;
  Term& operator=(const Term&) = delete;

  /// Takes their operands from the terms that die with this one.
  ~Term() {
    while (!operands.empty()) {
      const std::shared_ptr<const Term> last = std::move(operands.back());
      operands.pop_back();
      if (last.use_count() > 1) continue;
      std::ranges::move(last->operands, std::back_inserter(operands));
      last->operands.clear();
    }
  }

  /// Its `operands` are unset.
  Instruction instruction;
  /// Only destructors change them.
  mutable Pointers operands;
  /// A plain number, or a choice between such, that waits for a type. Until then it is a float64 or
  /// an int64.
  bool plain;

  DType dtype() const { return instruction.dtype; }
  bool is_constant() const { return instruction.op == Op::constant; }
};

namespace {

using Term = Traced::Term;
using TermPointer = std::shared_ptr<const Term>;
using Terms = Term::Pointers;

TermPointer make_leaf(const Instruction& instruction, bool plain = false) {
  return std::make_shared<const Term>(instruction, Terms(), plain);
}

/// Calls `complete` for each term that `root` needs, operands first, and then for `root`. Terms for
/// which `is_done` holds are left out, and `complete` must make it hold.
void walk(const Term& root, const auto& is_done, const auto& complete) {
  std::vector<const Term*> stack{&root};
  while (!stack.empty()) {
    const Term& term = *stack.back();
    const auto waiting = std::ranges::find_if_not(term.operands, is_done, &TermPointer::get);
    if (waiting != term.operands.end()) {
      stack.push_back(waiting->get());
    } else {
      complete(term);
      stack.pop_back();
    }
  }
}

/// A zero matches only with its sign.
bool is_number(const Term& term, double value) {
  if (!term.is_constant()) return false;
  if (!is_float(term.dtype())) return term.instruction.integer == static_cast<int64_t>(value);
  return std::bit_cast<uint64_t>(term.instruction.real) == std::bit_cast<uint64_t>(value);
}

/// The operand that equals the result in every bit, or null. x + 0.0 is not x, since -0.0 changes.
TermPointer simplify(Op op, DType dtype, const Terms& operands) {
  const TermPointer& a = operands.front();
  const TermPointer& b = operands.back();
  const auto without = [&](double neutral) {
    if (is_number(*b, neutral)) return a;
    return is_number(*a, neutral) ? b : nullptr;
  };
  switch (op) {
    case Op::cast: return a->dtype() == dtype ? a : nullptr;
    case Op::floor:
    case Op::ceil:
    case Op::round: return is_float(dtype) ? nullptr : a;
    case Op::negate:
    case Op::bit_not: return a->instruction.op == op ? a->operands[0] : nullptr;
    case Op::add: return without(-0.0);
    case Op::multiply: return without(1);
    case Op::subtract: return is_number(*b, 0) ? a : nullptr;
    case Op::divide: return is_number(*b, 1) ? a : nullptr;
    case Op::select: return a->is_constant() ? operands[is_number(*a, 0) ? 2 : 1] : nullptr;
    default: return nullptr;
  }
}

TermPointer make_term(Op op, DType dtype, Terms operands, bool plain = false) {
  if (std::ranges::all_of(operands, &Term::is_constant)) {
    std::vector<Instruction> constants(operands.size());
    std::ranges::transform(operands, constants.begin(), &Term::instruction);
    return make_leaf(fold(op, dtype, constants), plain);
  }
  if (TermPointer same = simplify(op, dtype, operands)) return same;
  return std::make_shared<const Term>(Instruction{.op = op, .dtype = dtype}, std::move(operands),
                                      plain);
}

TermPointer typed_number(const Instruction& number, DType dtype, bool exact) {
  const Instruction typed = fold(Op::cast, dtype, {&number, 1});
  if (exact && !is_float(dtype) && fold(Op::cast, number.dtype, {&typed, 1}) != number) {
    invalid("the number {} is not a value of {}; cast the operand that it meets",
            to_string({{number}}), name_of(dtype));
  }
  return make_leaf(typed);
}

/// Gives a plain term a type. `exact` refuses a number that an integer type would change.
TermPointer with_type(const TermPointer& root, DType dtype, bool exact = true) {
  if (!root->plain) return root;
  std::unordered_map<const Term*, TermPointer> typed;
  const auto is_done = [&](const Term* term) { return !term->plain || typed.contains(term); };
  walk(*root, is_done, [&](const Term& term) {
    Terms operands = term.operands;
    for (TermPointer& operand : operands) {
      if (operand->plain) operand = typed.at(operand.get());
    }
    typed[&term] = term.is_constant() ? typed_number(term.instruction, dtype, exact)
                                      : make_term(Op::select, dtype, std::move(operands));
  });
  return typed.at(root.get());
}

DType default_type(const Term& term) {
  return term.plain && is_float(term.dtype()) ? DType::f32 : term.dtype();
}

/// The type in which plain operands are combined with each other.
DType plain_type(Op op, std::span<const TermPointer> values) {
  const bool real =
      (op >= Op::sqrt && op <= Op::sigmoid) || std::ranges::any_of(values, is_float, &Term::dtype);
  if (!real) return DType::i64;
  return op == Op::select || std::ranges::all_of(values, &Term::is_constant) ? DType::f64
                                                                             : DType::f32;
}

TermPointer apply_to_terms(Op op, Terms operands) {
  if (op == Op::select) operands[0] = with_type(operands[0], DType::boolean);
  const std::span<TermPointer> values = std::span(operands).subspan(op == Op::select ? 1 : 0);
  const auto typed = std::ranges::find(values, false, &Term::plain);
  const bool all_plain = typed == values.end();
  const DType operand_type = all_plain ? plain_type(op, values) : (*typed)->dtype();
  const bool stays_plain =
      all_plain && (op == Op::select || std::ranges::all_of(values, &Term::is_constant));

  std::array<DType, 3> dtypes{operands[0]->dtype()};
  for (TermPointer& value : values) {
    if (!stays_plain) value = with_type(value, operand_type);
    dtypes[&value - operands.data()] = stays_plain ? operand_type : value->dtype();
  }
  const DType dtype = result_type(op, std::span(dtypes).first(operands.size()));
  if (stays_plain && op == Op::select) {
    if (TermPointer same = simplify(op, dtype, operands)) return same;
  } else if (stays_plain) {
    for (TermPointer& value : values) value = with_type(value, operand_type);
  }
  return make_term(op, dtype, std::move(operands), stays_plain && dtype != DType::boolean);
}

/// Lays terms out as instructions, operands first, and each distinct one once.
class Linearizer {
 public:
  Expr run(const Term& result) && {
    walk(
        result, [&](const Term* term) { return done_.contains(term); },
        [&](const Term& term) { emit(term); });
    return std::move(expr_);
  }

 private:
  void emit(const Term& term) {
    Instruction instruction = term.instruction;
    for (size_t i = 0; i < term.operands.size(); ++i) {
      instruction.operands[i] = done_.at(term.operands[i].get());
    }
    const Key key{instruction.op, instruction.dtype, instruction.operands, instruction.integer,
                  std::bit_cast<uint64_t>(instruction.real)};
    const auto [entry, is_new] = positions_.try_emplace(key, static_cast<int>(expr_.code.size()));
    if (is_new) expr_.code.push_back(instruction);
    done_[&term] = entry->second;
  }

  /// Reals count by their bits, so that the two zeros differ and a NaN equals itself.
  using Key = std::tuple<Op, DType, std::array<int, 3>, int64_t, uint64_t>;

  Expr expr_;
  std::map<Key, int> positions_;
  std::unordered_map<const Term*, int> done_;
};

}  // namespace

Traced::Traced(double value) : term_(make_leaf(make_constant(DType::f64, &value), true)) {}

Traced Traced::integer_literal(int64_t value) {
  return Traced(make_leaf(make_constant(DType::i64, &value), true));
}

Traced Traced::input(int index, DType dtype) {
  return Traced(make_leaf({.op = Op::input, .dtype = dtype, .integer = index}));
}

Traced Traced::constant(DType dtype, const void* element) {
  return Traced(make_leaf(make_constant(dtype, element)));
}

Traced Traced::apply(Op op, std::span<const Traced> operands) {
  if (op <= Op::cast || std::ssize(operands) != arity(op)) {
    invalid("{} cannot be applied to {} operands", name_of(op), operands.size());
  }
  Terms terms(operands.size());
  std::ranges::transform(operands, terms.begin(), &Traced::term_);
  // Only the first operand's NaN stays, so max(0, x) has to become max(x, 0).
  if ((op == Op::min || op == Op::max) && terms[0]->is_constant() &&
      !std::isnan(terms[0]->instruction.real)) {
    std::swap(terms[0], terms[1]);
  }
  return Traced(apply_to_terms(op, std::move(terms)));
}

DType Traced::dtype() const {
  return default_type(*term_);
}

Traced cast(const Traced& x, DType dtype) {
  if (x.term_->plain) return Traced(with_type(x.term_, dtype, false));
  return Traced(make_term(Op::cast, dtype, {x.term_}));
}

Expr finish(const Traced& result) {
  return Linearizer().run(*with_type(result.term_, result.dtype()));
}

Traced call(const Expr& expr, std::span<const Traced> inputs) {
  std::vector<Traced> results;
  const auto replay = [&](const Instruction& instruction) {
    const auto& [op, dtype, positions, integer, real] = instruction;
    if (op == Op::constant) return cast(is_float(dtype) ? Traced(real) : Traced(integer), dtype);
    if (op == Op::cast) return cast(results[positions[0]], dtype);
    if (op == Op::input) {
      if (integer < 0 || integer >= std::ssize(inputs)) {
        invalid("the expression reads input {} but was given {}", integer, inputs.size());
      }
      const Traced& input = inputs[integer];
      const TermPointer typed = with_type(input.term_, dtype);
      if (typed->dtype() != dtype) {
        invalid("input {} of the expression must be {}, not {}", integer, name_of(dtype),
                name_of(input.dtype()));
      }
      return Traced(typed);
    }
    std::vector<Traced> operands;
    operands.reserve(positions.size());
    for (int i = 0; i < arity(op); ++i) operands.push_back(results[positions[i]]);
    return Traced::apply(op, operands);
  };
  results.reserve(expr.code.size());
  for (const Instruction& instruction : expr.code) results.push_back(replay(instruction));
  return results.back();
}

}  // namespace tenon::expr
