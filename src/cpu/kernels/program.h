#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace tenon::cpu {

/// The instructions of a machine with one accumulator, `x`, that holds a whole tile, so that
/// decoding an instruction costs little beside running it. `a` and `b` are operands in memory and
/// `k` holds constants. Truth values are 0 and 1.
enum class Opcode : uint8_t {
  load,  // x = a
  keep,  // a = x
  fill,  // a = k0
  // Common sequences, as one instruction.
  affine,        // x k0 + k1
  clamp,         // min(max(x, k0), k1)
  gate_clamp,    // x min(max(x k0 + k1, k2), k3) + k4
  gate_erf,      // x (erf(x k0) + 1) k1, with k0 from 1/64 to 64
  gate_sigmoid,  // x sigmoid(x k0), likewise
  leaky,         // x < 0 ? x k0 : x
  elu,           // x < 0 ? exp(x) k0 + k1 : x, with k0 from 1/64 to 64
  softplus,      // log(1 + exp(x))
  multiply_add,  // x a + b
  // f(x)
  abs,
  floor,
  ceil,
  round,
  sqrt,
  exp,
  tanh,
  erf,
  sigmoid,
  log,
  sin,
  cos,
  // f(x, a)
  add,
  subtract,
  subtract_from,
  multiply,
  divide,
  divide_into,
  min,
  max,
  pow,
  equal,
  less,
  less_equal,
  select,  // x ? a : b
};

struct Command {
  Opcode opcode = Opcode::load;
  /// Positions in the list of all inputs followed by the program's slots.
  uint8_t a = 0;
  uint8_t b = 0;
  std::array<float, 5> k{};
};

inline constexpr int kMaxInputs = 16;
inline constexpr int kMaxSlots = 32;

/// A matrix, whose strides count elements. With a `column_stride` of 0 rather than 1, each row
/// repeats one element.
struct Operand {
  const void* data;
  int64_t row_stride;
  int64_t column_stride;
};

/// The inputs are float32. `out` may be one of them.
struct ProgramCall {
  std::span<const Command> commands;
  std::span<const Operand> inputs;
  int64_t rows = 0;
  int64_t columns = 0;
  float* out = nullptr;
  int64_t out_stride = 0;
  /// For one row and at least one input, with the meaning and the conditions of `Results::stream`.
  bool stream = false;
};

using ProgramKernel = void (*)(const ProgramCall&);

ProgramKernel program_kernel();

}  // namespace tenon::cpu
