#include "expr/affine.h"

#include <cmath>

namespace tenon::expr {

bool Affine::is_moderate() const {
  return std::abs(scale) >= 0x1p-24 && std::abs(scale) <= 0x1p24 && std::abs(shift) <= 0x1p12;
}

bool Affine::fits_weights() const {
  return std::abs(scale) <= 0x1p40 && std::abs(shift) <= 0x1p40;
}

Affine AffineStep::function(double value) const {
  switch (op) {
    case Op::add: return {1, value};
    case Op::subtract: return constant_first ? Affine{-1, value} : Affine{1, -value};
    case Op::multiply: return {value, 0};
    case Op::divide: return {1 / value, 0};
    default: return {-1, 0};
  }
}

std::optional<AffineStep> affine_step(const Instruction& instruction,
                                      const std::function<bool(int)>& is_constant) {
  if (instruction.dtype != DType::f32) return std::nullopt;
  const Op op = instruction.op;
  const int first = instruction.operands[0];
  const int second = instruction.operands[1];
  if (op == Op::negate) return AffineStep{op, first};
  if (op != Op::add && op != Op::subtract && op != Op::multiply && op != Op::divide) {
    return std::nullopt;
  }
  if (is_constant(second)) return AffineStep{op, first, second};
  if (is_constant(first) && op != Op::divide) return AffineStep{op, second, first, true};
  return std::nullopt;
}

}  // namespace tenon::expr
