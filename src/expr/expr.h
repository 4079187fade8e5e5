#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "tenon/dtype.h"

namespace tenon::expr {

/// Operands have the result's type, except where noted.
enum class Op : uint8_t {
  // No operands.
  input,
  constant,
  // One operand.
  cast,  // from any type; floats truncate towards zero and saturate, integers wrap
  negate,
  abs,
  floor,
  ceil,
  round,  // ties to even
  sqrt,
  exp,
  log,
  sin,
  cos,
  tanh,
  erf,
  sigmoid,
  bit_not,  // logical on booleans, as are the other bit operations
  // Two operands.
  add,
  subtract,
  multiply,
  divide,     // integers truncate towards zero
  remainder,  // takes the sign of the dividend
  pow,
  min,  // a NaN in the first operand stays, in min and max
  max,
  bit_and,
  bit_or,
  bit_xor,
  shift_left,
  shift_right,
  equal,  // comparisons give a boolean from two operands of one type
  less,
  less_equal,
  // Three operands.
  select,  // boolean ? second : third
};

int arity(Op op);
std::string_view name_of(Op op);

struct Instruction {
  Op op = Op::constant;
  DType dtype = DType::f32;
  /// Earlier instructions, by position; unused ones are -1.
  std::array<int, 3> operands{-1, -1, -1};
  /// An input's number, or the value of an integer or boolean constant.
  int64_t integer = 0;
  /// The value of a floating-point constant, already rounded to `dtype`.
  double real = 0;

  bool operator==(const Instruction&) const = default;
};

/// A typed pointwise function of several inputs, in single-assignment form. The last instruction is
/// the result; none is dead or repeated.
struct Expr {
  std::vector<Instruction> code;

  DType dtype() const { return code.back().dtype; }
  bool operator==(const Expr&) const = default;
};

/// Infix text such as "x0 * min(max(x0 + 3, 0), 6)".
std::string to_string(const Expr& expr);

}  // namespace tenon::expr
