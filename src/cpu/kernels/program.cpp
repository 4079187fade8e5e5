#include "cpu/kernels/program.h"

#include <hwy/cache_control.h>

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "base/memory.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/program.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/math-inl.h"
#include "cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

// A value between two instructions. It is long enough to make decoding cheap, and short enough that
// all values stay in L1.
constexpr int64_t kTileFloats = 512;

/// A matrix of whole vectors, which lie `step` apart along a row: `kLanes`, or 0 for the same one.
struct Source {
  const float* data;
  int64_t row_stride;
  int64_t step;
};

struct Target {
  float* data;
  int64_t row_stride;
  int64_t rows;
  int64_t columns;
  /// Set if the results are streamed: as many elements from here on will soon be read.
  const float* upcoming = nullptr;
};

/// How far ahead of a streamed result its input is asked for: the latency of memory, and some more.
constexpr int64_t kFloatsAhead = 1024;

/// Several vectors at once hide the latency of each.
constexpr int64_t kGroup = 4;

template <class Function, class... Sources>
HWY_INLINE void stream_each(const Target& out, const Function& function, Sources... at) {
  constexpr int64_t kLineFloats = kCacheLine / sizeof(float);
  for (int64_t column = 0; column < out.columns; column += kGroup * kLanes) {
    // With much work per line, the processor alone has too few of them on their way from memory.
    TENON_UNROLLED(i, kGroup * kLanes / kLineFloats)
    hwy::Prefetch(out.upcoming + column + i * kLineFloats);
    Vector results[kGroup];
    TENON_UNROLLED(i, kGroup) results[i] = function(load(at.data + i * at.step)...);
    TENON_UNROLLED(i, kGroup) hn::Stream(results[i], kFloats, out.data + column + i * kLanes);
    ((at.data += kGroup * at.step), ...);
  }
}

#if HWY_ARCH_X86 && HWY_COMPILER_GCC_ACTUAL
// Else a group's vectors follow one another, and a long function fills the processor's scheduler
// with instructions that wait.
#define TENON_INTERLEAVED __attribute__((optimize("schedule-insns", "sched-pressure")))
#else
#define TENON_INTERLEAVED
#endif

/// One instruction over a tile: a loop of its own, with nothing in it but that function.
template <class Function, class... Sources>
TENON_INTERLEAVED HWY_NOINLINE void each(const Target out, const Function function,
                                         Sources... sources) {
  if (out.upcoming != nullptr) return stream_each(out, function, sources...);
  float* row = out.data;
  for (int64_t rows = out.rows; rows > 0; --rows) {
    [&](Sources... at) TENON_INLINE_LAMBDA {
      int64_t column = 0;
      for (; column + kGroup * kLanes <= out.columns; column += kGroup * kLanes) {
        Vector results[kGroup];
        TENON_UNROLLED(i, kGroup) results[i] = function(load(at.data + i * at.step)...);
        TENON_UNROLLED(i, kGroup) store(results[i], row + column + i * kLanes);
        ((at.data += kGroup * at.step), ...);
      }
      for (; column + kLanes <= out.columns; column += kLanes) {
        store(function(load(at.data)...), row + column);
        ((at.data += at.step), ...);
      }
      if (const int64_t rest = out.columns - column; rest > 0) {
        hn::StoreN(function(hn::LoadN(kFloats, at.data, rest)...), kFloats, row + column, rest);
      }
    }(sources...);
    row += out.row_stride;
    ((sources.data += sources.row_stride), ...);
  }
}

/// For the functions that are too rare in networks to earn a vector form.
template <class Function, class... Sources>
void each_lane(const Target& out, Function function, const Sources&... sources) {
  for (int64_t row = 0; row < out.rows; ++row) {
    for (int64_t column = 0; column < out.columns; ++column) {
      out.data[row * out.row_stride + column] =
          function(sources.data[row * sources.row_stride + (sources.step == 0 ? 0 : column)]...);
    }
  }
}

HWY_INLINE Vector truth(hn::Mask<Floats> mask) {
  return hn::IfThenElseZero(mask, splat(1));
}

// NOLINTBEGIN(bugprone-macro-parentheses): each argument is a whole expression.
#define TENON_OF_X(value) each(out, [=](Vector x) TENON_INLINE_LAMBDA { return value; }, first)
#define TENON_OF_XA(value) \
  each(out, [](Vector x, Vector a) TENON_INLINE_LAMBDA { return value; }, first, second)
#define TENON_OF_XAB(value)                                                                       \
  each(                                                                                           \
      out, [](Vector x, Vector a, Vector b) TENON_INLINE_LAMBDA { return value; }, first, second, \
      third)
// NOLINTEND(bugprone-macro-parentheses)

void execute(const Command& command, const Source& first, const Source& second, const Source& third,
             const Target& out) {
  const auto k = [k = command.k](int index) TENON_INLINE_LAMBDA { return splat(k[index]); };
  switch (command.opcode) {
    case Opcode::load:
    case Opcode::keep:
    case Opcode::fill: return TENON_OF_X(x);
    case Opcode::affine: return TENON_OF_X(hn::MulAdd(x, k(0), k(1)));
    case Opcode::clamp: return TENON_OF_X(at_most(at_least(x, k(0)), k(1)));
    case Opcode::gate_clamp:
      return TENON_OF_X(
          hn::MulAdd(x, at_most(at_least(hn::MulAdd(x, k(0), k(1)), k(2)), k(3)), k(4)));
    case Opcode::gate_erf: {
      const ErfGate gate(command.k[0]);
      if (command.k[1] == 0.5F) return each(out, gate, first);
      return TENON_OF_X(hn::Mul(gate(x), hn::Add(k(1), k(1))));
    }
    case Opcode::gate_sigmoid: return each(out, SigmoidGate(command.k[0]), first);
    case Opcode::leaky: return TENON_OF_X(hn::IfThenElse(hn::Lt(x, splat(0)), hn::Mul(x, k(0)), x));
    case Opcode::elu: return TENON_OF_X(elu(x, command.k[0], command.k[1]));
    case Opcode::softplus: return TENON_OF_X(softplus(x));
    case Opcode::multiply_add: return TENON_OF_XAB(hn::MulAdd(x, a, b));
    case Opcode::abs: return TENON_OF_X(hn::Abs(x));
    case Opcode::floor: return TENON_OF_X(hn::Floor(x));
    case Opcode::ceil: return TENON_OF_X(hn::Ceil(x));
    case Opcode::round: return TENON_OF_X(hn::Round(x));
    case Opcode::sqrt: return TENON_OF_X(hn::Sqrt(x));
    case Opcode::exp: return TENON_OF_X(exp(x));
    case Opcode::tanh: return TENON_OF_X(tanh(x));
    case Opcode::erf: return TENON_OF_X(erf(x));
    case Opcode::sigmoid: return TENON_OF_X(sigmoid(x));
    case Opcode::log: return TENON_OF_X(log(x));
    case Opcode::sin: return each_lane(out, [](float x) { return std::sin(x); }, first);
    case Opcode::cos: return each_lane(out, [](float x) { return std::cos(x); }, first);
    case Opcode::add: return TENON_OF_XA(hn::Add(x, a));
    case Opcode::subtract: return TENON_OF_XA(hn::Sub(x, a));
    case Opcode::subtract_from: return TENON_OF_XA(hn::Sub(a, x));
    case Opcode::multiply: return TENON_OF_XA(hn::Mul(x, a));
    case Opcode::divide: return TENON_OF_XA(hn::Div(x, a));
    case Opcode::divide_into: return TENON_OF_XA(hn::Div(a, x));
    case Opcode::min: return TENON_OF_XA(at_most(x, a));
    case Opcode::max: return TENON_OF_XA(at_least(x, a));
    case Opcode::pow:
      return each_lane(out, [](float x, float a) { return std::pow(x, a); }, first, second);
    case Opcode::equal: return TENON_OF_XA(truth(hn::Eq(x, a)));
    case Opcode::less: return TENON_OF_XA(truth(hn::Lt(x, a)));
    case Opcode::less_equal: return TENON_OF_XA(truth(hn::Le(x, a)));
    case Opcode::select: return TENON_OF_XAB(hn::IfThenElse(hn::Eq(x, splat(0)), b, a));
  }
}

#undef TENON_OF_X
#undef TENON_OF_XA
#undef TENON_OF_XAB

const float* floats_of(const Operand& operand) {
  return static_cast<const float*>(operand.data);
}

/// Runs the program on a part of the matrix. Loading and keeping only pass addresses, so a program
/// with one other instruction goes straight from its inputs to the output.
void run_tile(const ProgramCall& call, Interval rows, Interval columns) {
  // One for each input and slot, and the accumulator.
  HWY_ALIGN float memory[kMaxInputs + kMaxSlots + 1][kTileFloats];
  Source operands[kMaxInputs + kMaxSlots];
  for (size_t n = 0; n < call.inputs.size(); ++n) {
    const int64_t row_stride = call.inputs[n].row_stride;
    const int64_t column_stride = call.inputs[n].column_stride;
    operands[n] = {
        floats_of(call.inputs[n]) + rows.begin * row_stride + columns.begin * column_stride,
        row_stride, kLanes};
    if (column_stride != 0) continue;
    for (int64_t row = 0; row < (row_stride == 0 ? 1 : rows.size()); ++row) {
      store(splat(operands[n].data[row * row_stride]), memory[n] + row * kLanes);
    }
    operands[n] = {memory[n], row_stride == 0 ? 0 : kLanes, 0};
  }

  const Target out{
      call.out + rows.begin * call.out_stride + columns.begin, call.out_stride, rows.size(),
      columns.size(),
      call.stream ? floats_of(call.inputs[0]) + columns.begin + kFloatsAhead : nullptr};
  Source x{};
  const Command* last = &call.commands.back();
  for (const Command* command = call.commands.data(); command <= last; ++command) {
    if (command->opcode == Opcode::load) {
      x = operands[command->a];
    } else if (command->opcode == Opcode::keep) {
      operands[command->a] = x;
    } else if (command->opcode == Opcode::fill) {
      store(splat(command->k[0]), memory[command->a]);
      operands[command->a] = {memory[command->a], 0, 0};
    } else if (command != last) {
      float* to = memory[command[1].opcode == Opcode::keep ? command[1].a : kMaxInputs + kMaxSlots];
      const int64_t stride = round_up(out.columns, kLanes);
      execute(*command, x, operands[command->a], operands[command->b],
              {to, stride, out.rows, out.columns});
      x = {to, stride, kLanes};
    }
  }
  execute(*last, x, operands[last->a], operands[last->b], out);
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
  const auto lies_in_vectors = [](const Operand& input) { return input.column_stride != 0; };
  if (call.commands.size() <= 2 && std::ranges::all_of(call.inputs, lies_in_vectors)) {
    run_tile(call, {0, call.rows}, {0, call.columns});
    return;
  }
  const int64_t rows =
      kTileFloats / std::clamp(round_up(call.columns, kLanes), kLanes, kTileFloats);
  for (int64_t row = 0; row < call.rows; row += rows) {
    for (int64_t column = 0; column < call.columns; column += kTileFloats) {
      run_tile(call, {row, std::min(row + rows, call.rows)},
               {column, std::min(column + kTileFloats, call.columns)});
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
