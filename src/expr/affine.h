#pragma once

#include <functional>
#include <optional>

#include "expr/expr.h"

namespace tenon::expr {

/// x * scale + shift
struct Affine {
  double scale = 1;
  double shift = 0;

  /// This function of the result of `inner`.
  Affine after(const Affine& inner) const {
    return {scale * inner.scale, scale * inner.shift + shift};
  }
  /// Whether both numbers are so far from float32's limits that ordinary values do not overflow or
  /// vanish. Masks of -3e38 and the trick of rounding by adding 2^23 fall outside.
  bool is_moderate() const;
  /// Whether ordinary weights stay finite when this is folded into them. A tiny scale is fine, and
  /// common in trained norms.
  bool fits_weights() const;
};

/// An instruction that combines one operand with a constant, or negates it.
struct AffineStep {
  Op op = Op::negate;
  int operand = -1;
  /// Negative for a negation.
  int constant = -1;
  bool constant_first = false;

  /// The step's function, given the value of its constant.
  Affine function(double value) const;
};

/// `is_constant` is asked about the positions of instructions.
std::optional<AffineStep> affine_step(const Instruction& instruction,
                                      const std::function<bool(int)>& is_constant);

}  // namespace tenon::expr
