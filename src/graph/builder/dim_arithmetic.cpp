// Integer expressions on dimensions.

#include <algorithm>

#include "expr/evaluate.h"
#include "graph/builder/elements.h"

namespace tenon::building {
namespace {

using expr::Instruction;
using expr::Op;

/// Each operation has a formula that holds for all values. A known sign only makes it shorter, and
/// so more likely to equal another dimension.
class Arithmetic {
 public:
  explicit Arithmetic(const Graph& graph) : graph_(graph) {}

  /// `a` and `b` are the first and the last operand, and are not both constant.
  std::optional<Dim> apply(Op op, DType dtype, const Dim& a, const Dim& b) const {
    if (dtype == DType::boolean) return logic(op, a, b);
    // Sizes are taken to fit in 32 bits where a model says so, but narrower types really wrap.
    if (dtype != DType::i32 && dtype != DType::i64) return std::nullopt;
    switch (op) {
      case Op::cast: return a;
      case Op::negate: return 0 - a;
      case Op::abs: return positive_part(a) + positive_part(0 - a);
      case Op::add: return a + b;
      case Op::subtract: return a - b;
      case Op::multiply: return a * b;
      case Op::min: return min(a, b);
      case Op::max: return max(a, b);
      case Op::divide: return divide(a, b);
      case Op::remainder: {
        const std::optional<Dim> quotient = divide(a, b);
        return quotient ? std::optional(a - *quotient * b) : std::nullopt;
      }
      default: return std::nullopt;
    }
  }

 private:
  /// A formula such as (h - 3) / 2 + 1 is negative for some h, but not if it is a tensor's size.
  bool is_non_negative(const Dim& dim) const {
    if (dim.is_constant()) return dim.value() >= 0;
    // Arithmetic mostly follows its tensor closely, and searching all would take quadratic time.
    constexpr size_t kRecent = 1000;
    const auto recent = std::span(graph_.values).last(std::min(kRecent, graph_.values.size()));
    return dim.is_non_negative() || std::ranges::any_of(recent, [&](const Value& value) {
             return std::ranges::contains(value.type.shape, dim);
           });
  }

  Dim positive_part(const Dim& dim) const {
    if (is_non_negative(dim)) return dim;
    return is_non_negative(0 - dim) ? 0 : max(dim, 0);
  }

  /// Truncates towards zero.
  std::optional<Dim> divide(const Dim& a, const Dim& b) const {
    if (b == 0 || !is_non_negative(b)) return std::nullopt;
    Dim floored = floor_divide(a, b);
    if (floored * b == a) return floored;
    return floor_divide(positive_part(a), b) - floor_divide(positive_part(0 - a), b);
  }

  Dim less(const Dim& a, const Dim& b) const {
    if (is_non_negative(b) && a.is_constant() && a.value() < 0) return 1;
    if (is_non_negative(a) && b.is_constant() && b.value() <= 0) return 0;
    return min(positive_part(b - a), 1);
  }

  Dim unequal(const Dim& a, const Dim& b) const {
    return differ(a, b) ? 1 : less(a, b) + less(b, a);
  }

  std::optional<Dim> logic(Op op, const Dim& a, const Dim& b) const {
    switch (op) {
      case Op::cast: return unequal(a, 0);
      case Op::equal: return 1 - unequal(a, b);
      case Op::less: return less(a, b);
      case Op::less_equal: return 1 - less(b, a);
      case Op::bit_not: return 1 - a;
      case Op::bit_and: return a * b;
      case Op::bit_or: return a + b - a * b;
      case Op::bit_xor: return a + b - 2 * a * b;
      default: return std::nullopt;
    }
  }

  const Graph& graph_;
};

std::optional<Dim> select(const std::optional<Dim>& condition, const std::optional<Dim>& yes,
                          const std::optional<Dim>& no) {
  if (!condition) return std::nullopt;
  if (condition->is_constant()) return *condition == 0 ? no : yes;
  if (!yes || !no) return std::nullopt;
  return *no + *condition * (*yes - *no);
}

std::optional<Dim> follow_instruction(const Graph& graph, const expr::Expr& expr,
                                      const Elements& earlier, const Elements& inputs) {
  const auto& [op, dtype, operands, integer, real] = expr.code[earlier.size()];
  if (is_float(dtype) || dtype == DType::u64) return std::nullopt;
  if (op == Op::input) return inputs[integer];
  if (op == Op::constant) return integer;
  if (op == Op::select) {
    return select(earlier[operands[0]], earlier[operands[1]], earlier[operands[2]]);
  }

  const int last = arity(op) - 1;
  const std::optional<Dim>& a = earlier[operands[0]];
  const std::optional<Dim>& b = earlier[operands[last]];
  if (!a || !b) return std::nullopt;
  if (!a->is_constant() || !b->is_constant()) return Arithmetic(graph).apply(op, dtype, *a, *b);

  const DType operand_type = expr.code[operands[0]].dtype;
  const std::array constants{Instruction{.dtype = operand_type, .integer = a->value()},
                             Instruction{.dtype = operand_type, .integer = b->value()}};
  return fold(op, dtype, constants).integer;
}

}  // namespace

std::optional<Dim> follow(const Graph& graph, const expr::Expr& expr, const Elements& inputs) {
  Elements results;
  try {
    while (results.size() < expr.code.size()) {
      results.push_back(follow_instruction(graph, expr, results, inputs));
    }
  } catch (const Error&) {
    return std::nullopt;  // The formula overflows or is too complex; the node will compute it.
  }
  return results.back();
}

}  // namespace tenon::building
