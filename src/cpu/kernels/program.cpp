#include "cpu/kernels/program.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/program.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/math-inl.h"
#include "cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

// The accumulator's vectors. Half of 16 registers; a wider one gains little where there are 32.
constexpr int64_t kBlock = 8;
constexpr int64_t kBlockFloats = kBlock * kLanes;

/// Vector i of block n of a strip is at `data + n * advance + i * step`.
struct Cursor {
  float* data;
  int64_t step;
  int64_t advance;
};

struct Memory {
  HWY_ALIGN float slots[kMaxSlots][kBlockFloats];
  /// Copies of the inputs and the output, where those do not fill a block.
  HWY_ALIGN float copies[kMaxInputs + 1][kBlockFloats];
  Cursor inputs[kMaxInputs];
};

/// The functions that are too rare in networks to earn a vector form.
HWY_NOINLINE void scalar_function(Opcode opcode, float* x, const float* a, int64_t step) {
  for (int64_t i = 0; i < kBlockFloats; ++i) {
    switch (opcode) {
      case Opcode::log: x[i] = std::log(x[i]); break;
      case Opcode::sin: x[i] = std::sin(x[i]); break;
      case Opcode::cos: x[i] = std::cos(x[i]); break;
      default: x[i] = std::pow(x[i], a[i / kLanes * step + i % kLanes]);
    }
  }
}

HWY_INLINE Vector truth(hn::Mask<Floats> mask) {
  return hn::IfThenElseZero(mask, splat(1));
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): `value` is a whole right-hand side.
#define TENON_UPDATE(value)               \
  TENON_UNROLLED(i, kBlock) x[i] = value; \
  break

HWY_NOINLINE void run_strip(const ProgramCall& call, Memory& memory, Cursor out, int64_t blocks) {
  const std::span<const Command> commands = call.commands;
  const size_t input_count = call.inputs.size();
  for (int64_t block = 0; block < blocks; ++block) {
    const auto find = [&](size_t operand) -> Cursor {
      if (operand >= input_count) return {memory.slots[operand - input_count], kLanes, 0};
      const Cursor& input = memory.inputs[operand];
      return {input.data + block * input.advance, input.step, 0};
    };
    Vector x[kBlock];
    TENON_UNROLLED(i, kBlock) x[i] = hn::Zero(kFloats);
    for (const Command& command : commands) {
      const auto k = [&](int index) TENON_INLINE_LAMBDA { return splat(command.k[index]); };
      const Cursor first = find(command.a);
      const auto a = [&](int64_t i)
                         TENON_INLINE_LAMBDA { return load(first.data + i * first.step); };
      const auto b = [&](int64_t i) TENON_INLINE_LAMBDA {
        const Cursor second = find(command.b);
        return load(second.data + i * second.step);
      };
      switch (command.opcode) {
        case Opcode::load: TENON_UPDATE(a(i));
        case Opcode::keep: TENON_UNROLLED(i, kBlock) store(x[i], first.data + i * kLanes); break;
        case Opcode::fill: {
          const Vector value = k(0);
          TENON_UNROLLED(i, kBlock) store(value, first.data + i * kLanes);
          break;
        }
        case Opcode::affine: TENON_UPDATE(hn::MulAdd(x[i], k(0), k(1)));
        case Opcode::clamp: TENON_UPDATE(at_most(at_least(x[i], k(0)), k(1)));
        case Opcode::gate_clamp:
          TENON_UPDATE(hn::Mul(x[i], at_most(at_least(hn::MulAdd(x[i], k(0), k(1)), k(2)), k(3))));
        case Opcode::gate_sigmoid: TENON_UPDATE(hn::Mul(x[i], sigmoid(hn::Mul(x[i], k(0)))));
        case Opcode::multiply_add: TENON_UPDATE(hn::MulAdd(x[i], a(i), b(i)));
        case Opcode::abs: TENON_UPDATE(hn::Abs(x[i]));
        case Opcode::floor: TENON_UPDATE(hn::Floor(x[i]));
        case Opcode::ceil: TENON_UPDATE(hn::Ceil(x[i]));
        case Opcode::round: TENON_UPDATE(hn::Round(x[i]));
        case Opcode::sqrt: TENON_UPDATE(hn::Sqrt(x[i]));
        case Opcode::exp: TENON_UPDATE(exp(x[i]));
        case Opcode::tanh: TENON_UPDATE(tanh(x[i]));
        case Opcode::erf: TENON_UPDATE(erf(x[i]));
        case Opcode::sigmoid: TENON_UPDATE(sigmoid(x[i]));
        case Opcode::add: TENON_UPDATE(hn::Add(x[i], a(i)));
        case Opcode::subtract: TENON_UPDATE(hn::Sub(x[i], a(i)));
        case Opcode::subtract_from: TENON_UPDATE(hn::Sub(a(i), x[i]));
        case Opcode::multiply: TENON_UPDATE(hn::Mul(x[i], a(i)));
        case Opcode::divide: TENON_UPDATE(hn::Div(x[i], a(i)));
        case Opcode::divide_into: TENON_UPDATE(hn::Div(a(i), x[i]));
        case Opcode::min: TENON_UPDATE(at_most(x[i], a(i)));
        case Opcode::max: TENON_UPDATE(at_least(x[i], a(i)));
        case Opcode::equal: TENON_UPDATE(truth(hn::Eq(x[i], a(i))));
        case Opcode::less: TENON_UPDATE(truth(hn::Lt(x[i], a(i))));
        case Opcode::less_equal: TENON_UPDATE(truth(hn::Le(x[i], a(i))));
        case Opcode::select: TENON_UPDATE(hn::IfThenElse(hn::Eq(x[i], splat(0)), b(i), a(i)));
        case Opcode::log:
        case Opcode::sin:
        case Opcode::cos:
        case Opcode::pow: {
          HWY_ALIGN float values[kBlockFloats];
          TENON_UNROLLED(i, kBlock) store(x[i], values + i * kLanes);
          scalar_function(command.opcode, values, first.data, first.step);
          TENON_UPDATE(load(values + i * kLanes));
        }
      }
    }
    TENON_UNROLLED(i, kBlock) store(x[i], out.data + i * out.step);
    out.data += out.advance;
  }
}

#undef TENON_UPDATE

/// A line of vectors through the matrix: along a row, or down one column of vectors.
struct Line {
  int64_t row;
  int64_t column;
  bool down;
  int64_t vectors;

  Cursor cursor(const Operand& operand) const {
    const int64_t step = down ? operand.row_stride : operand.column_stride * kLanes;
    const float* data = operand.data + row * operand.row_stride + column * operand.column_stride;
    return {const_cast<float*>(data), step, step * kBlock};
  }
};

void run_line(const ProgramCall& call, Memory& memory, const Line& line) {
  const auto lanes = [&](int64_t vector) {
    return call.columns - line.column - (line.down ? 0 : vector * kLanes);
  };
  const Cursor out = line.cursor({call.out, call.out_stride, 1});

  // Whole blocks run where they lie, unless an input has to be spread over the lanes block by
  // block.
  int64_t done = round_down(
      lanes(line.vectors - 1) < kLanes ? (line.down ? 0 : line.vectors - 1) : line.vectors, kBlock);
  for (size_t n = 0; n < call.inputs.size(); ++n) {
    Cursor& input = memory.inputs[n] = line.cursor(call.inputs[n]);
    if (call.inputs[n].column_stride != 0) continue;
    if (input.step != 0) done = 0;
    store(splat(*input.data), memory.copies[n]);
    input.data = memory.copies[n];
  }
  if (done > 0) run_strip(call, memory, out, done / kBlock);

  for (; done < line.vectors; done += kBlock) {
    const int64_t count = std::min(kBlock, line.vectors - done);
    for (size_t n = 0; n < call.inputs.size(); ++n) {
      const Cursor input = line.cursor(call.inputs[n]);
      for (int64_t i = 0; i < kBlock; ++i) {
        const int64_t vector = done + std::min(i, count - 1);
        const float* from = input.data + vector * input.step;
        store(call.inputs[n].column_stride == 0 ? splat(*from) : load(from, lanes(vector)),
              memory.copies[n] + i * kLanes);
      }
      memory.inputs[n] = {memory.copies[n], kLanes, 0};
    }
    float* result = memory.copies[kMaxInputs];
    run_strip(call, memory, {result, kLanes, 0}, 1);
    for (int64_t i = 0; i < count; ++i) {
      store(load(result + i * kLanes), out.data + (done + i) * out.step, lanes(done + i));
    }
  }
}

void run_program(const ProgramCall& whole) {
  ProgramCall call = whole;
  const auto continues = [&](const Operand& input) {
    return input.row_stride == input.column_stride * call.columns;
  };
  if (call.out_stride == call.columns && std::ranges::all_of(call.inputs, continues)) {
    call.columns *= call.rows;
    call.rows = 1;
  }

  // Along rows as far as they fill blocks, and then down the columns that remain.
  Memory memory;
  const int64_t along =
      call.rows < kBlock / 2 ? call.columns : round_down(call.columns, kBlockFloats);
  for (int64_t row = 0; along > 0 && row < call.rows; ++row) {
    run_line(call, memory, {row, 0, false, divide_up(along, kLanes)});
  }
  // Few enough rows at a time that their lines are still in L1 for the next column.
  constexpr int64_t kRowsAtOnce = 12 * kBlock;
  for (int64_t row = 0; row < call.rows; row += kRowsAtOnce) {
    for (int64_t column = along; column < call.columns; column += kLanes) {
      run_line(call, memory, {row, column, true, std::min(kRowsAtOnce, call.rows - row)});
    }
  }
}

}  // namespace

ProgramKernel program_entry() {
  return &run_program;
}

}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

HWY_EXPORT(program_entry);

ProgramKernel program_kernel() {
  return HWY_DYNAMIC_DISPATCH(program_entry)();
}

}  // namespace tenon::cpu
#endif
