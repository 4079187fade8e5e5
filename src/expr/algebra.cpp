#include "expr/algebra.h"

#include <optional>

#include "expr/affine.h"
#include "expr/trace.h"

namespace tenon::expr {
namespace {

bool needs_exact_operand(Op op, int index) {
  switch (op) {
    case Op::cast:
    case Op::floor:
    case Op::ceil:
    case Op::round:
    case Op::remainder:
    case Op::equal:
    case Op::less:
    case Op::less_equal:
    case Op::sqrt:
    case Op::log:
    case Op::pow: return true;
    case Op::divide: return index == 1;
    default: return false;
  }
}

Traced apply(const Affine& affine, Traced x) {
  if (affine.scale == -1) return affine.shift == 0 ? -x : affine.shift - x;
  if (affine.scale != 1) x = x * affine.scale;
  return affine.shift == 0 ? x : x + affine.shift;
}

/// Rebuilds an expression from its result down. An affine function travels down with it, gathers
/// the constant steps that it meets, and is applied where it can go no further.
class Simplifier {
 public:
  Simplifier(const Expr& expr, const std::vector<bool>& exact)
      : code_(expr.code), exact_(exact), readers_(code_.size()), built_(code_.size()) {
    for (const Instruction& instruction : code_) {
      for (const int operand : instruction.operands) {
        if (operand >= 0) ++readers_[operand];
      }
    }
  }

  Traced value(int position) {
    std::optional<Traced>& built = built_[position];
    if (!built) {
      const std::optional<Step> step = step_at(position);
      built = step ? transformed(step->operand, step->function) : operation(position);
    }
    return *built;
  }

 private:
  struct Step {
    int operand;
    Affine function;
  };

  bool is_constant(int position) const { return code_[position].op == Op::constant; }
  bool may_change(int position) const {
    return !exact_[position] && code_[position].dtype == DType::f32;
  }
  /// Only then can a function be merged into it without repeating work.
  bool is_private(int position) const { return may_change(position) && readers_[position] == 1; }

  std::optional<Step> step_at(int position) const {
    if (!may_change(position)) return std::nullopt;
    const auto step = affine_step(code_[position], [&](int i) { return is_constant(i); });
    if (!step) return std::nullopt;
    const Affine function = step->function(step->constant < 0 ? 0 : code_[step->constant].real);
    if (!function.is_moderate()) return std::nullopt;
    return Step{step->operand, function};
  }

  /// Whether a constant inside this value can take `scale`, so that it costs no operation.
  bool absorbs(int position, double scale) const {
    if (!is_private(position)) return false;
    if (const auto step = step_at(position)) {
      return Affine{scale, 0}.after(step->function).is_moderate();
    }
    const auto [first, second, third] = code_[position].operands;
    switch (code_[position].op) {
      case Op::multiply: return absorbs(first, scale) || absorbs(second, scale);
      case Op::min:
      case Op::max:
        return scale > 0 && is_constant(second) && Affine{1, code_[second].real}.is_moderate() &&
               absorbs(first, scale);
      default: return false;
    }
  }

  /// `function` of the value at `position`.
  Traced transformed(int position, const Affine& function) {
    if (const auto step = is_private(position) ? step_at(position) : std::nullopt) {
      const Affine both = function.after(step->function);
      return both.is_moderate() ? transformed(step->operand, both)
                                : apply(function, value(position));
    }
    if (function.scale == 1 || !absorbs(position, function.scale)) {
      return apply(function, value(position));
    }

    const Op op = code_[position].op;
    const auto [first, second, third] = code_[position].operands;
    const Affine scale{function.scale, 0};
    std::vector<Traced> operands;
    if (op != Op::multiply) {
      operands = {transformed(first, scale), code_[second].real * function.scale};
    } else if (absorbs(second, function.scale)) {
      operands = {value(first), transformed(second, scale)};
    } else {
      operands = {transformed(first, scale), value(second)};
    }
    return apply({1, function.shift}, Traced::apply(op, operands));
  }

  Traced operation(int position) {
    const Instruction& instruction = code_[position];
    const auto [first, second, third] = instruction.operands;
    switch (instruction.op) {
      case Op::input:
        return Traced::input(static_cast<int>(instruction.integer), instruction.dtype);
      case Op::constant: return call({{instruction}}, {});
      case Op::cast: return cast(value(first), instruction.dtype);
      case Op::pow:
        if (instruction.dtype != DType::f32 || !is_constant(second)) break;
        // A square is rounded once either way.
        if (code_[second].real == 2) return value(first) * value(first);
        if (code_[second].real == 3 && may_change(position)) {
          return value(first) * value(first) * value(first);
        }
        break;
      case Op::multiply:
        // (x * 0.5) * (erf(y) + 1): the scale of one factor moves into the other.
        for (const auto& [scaled, other] : {std::pair(first, second), std::pair(second, first)}) {
          const auto step = is_private(scaled) ? step_at(scaled) : std::nullopt;
          if (step && step->function.shift == 0 && absorbs(other, step->function.scale)) {
            return value(step->operand) * transformed(other, step->function);
          }
        }
        break;
      default: break;
    }
    std::vector<Traced> operands;
    for (const int operand : instruction.operands) {
      if (operand >= 0) operands.push_back(value(operand));
    }
    return Traced::apply(instruction.op, operands);
  }

  const std::vector<Instruction>& code_;
  const std::vector<bool>& exact_;
  std::vector<int> readers_;
  std::vector<std::optional<Traced>> built_;
};

}  // namespace

std::vector<bool> find_exact(const Expr& expr, bool result_is_exact) {
  std::vector<bool> exact(expr.code.size());
  exact.back() = result_is_exact;
  for (size_t position = expr.code.size(); position-- > 0;) {
    const Instruction& instruction = expr.code[position];
    for (int index = 0; index < arity(instruction.op); ++index) {
      if (exact[position] || needs_exact_operand(instruction.op, index)) {
        exact[instruction.operands[index]] = true;
      }
    }
  }
  return exact;
}

Expr simplify(const Expr& expr, const std::vector<bool>& exact) {
  // Bounds the recursion. Expressions in real models have a few dozen instructions.
  constexpr size_t kMostInstructions = 1024;
  if (expr.code.size() > kMostInstructions) return expr;
  return finish(Simplifier(expr, exact).value(static_cast<int>(expr.code.size()) - 1));
}

}  // namespace tenon::expr
