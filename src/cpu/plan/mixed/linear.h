#pragma once

#include "cpu/plan/mixed/program.h"

namespace tenon::cpu {

/// One number for each column, or one for all.
using Columns = std::vector<double>;

/// A float32 instruction of an expression, in the form of a `Rescaling`.
struct Linear {
  struct Term {
    /// The position of an instruction, whose type is float32 or an integer.
    int value = 0;
    int32_t zero_point = 0;
    Columns scale{1};
  };

  /// One; or two, of which the second is of bytes and has one scale.
  std::vector<Term> terms;
  /// Adding -0 changes nothing, not even the sign of a zero.
  Columns shift{-0.0};
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();

  /// The instruction at `value`, as it is.
  static Linear of(int value) { return {{{value}}}; }
};

/// An integer as round(steps) + zero_point, saturated.
struct Rounding {
  int steps = 0;
  /// Absent if nothing is added, as it always is in a QuantizeLinear.
  std::optional<int32_t> zero_point;
};

std::optional<Rounding> rounding_at(const expr::Expr& expr, int position);

/// The form of each instruction, in terms that are as early as can be without repeating the work of
/// an instruction that has several readers.
class LinearForms {
 public:
  LinearForms(const expr::Expr& expr, std::span<const MixedInput> inputs);

  /// For computing the instruction itself.
  const Linear& at(int position) const { return forms_[position]; }
  /// For one of its readers.
  Linear operand(int position) const {
    return readers_[position] > 1 ? Linear::of(position) : forms_[position];
  }

 private:
  std::optional<Columns> constant(int position) const;
  std::optional<Linear> form_of(const expr::Instruction& instruction, bool reorders) const;
  std::optional<Linear> with_constant(expr::Op op, Linear x, const Columns& k, bool reorders) const;
  std::optional<Linear> sum(int left, int right, double sign) const;

  const std::vector<expr::Instruction>& code_;
  std::span<const MixedInput> inputs_;
  std::vector<int> readers_;
  std::vector<Linear> forms_;
};

}  // namespace tenon::cpu
