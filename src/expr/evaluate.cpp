#include "expr/evaluate.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "expr/lanes.h"
#include "expr/scalar.h"

namespace tenon::expr {
namespace {

/// The arrays of one instruction whose operands are `T`s.
template <class T>
struct Arrays {
  std::array<const void*, 3> operands;
  void* result;
  int64_t count;

  const T* operand(int i) const { return static_cast<const T*>(operands[i]); }

  void unary(auto function) const {
    lanes::transform(count, static_cast<T*>(result), function, operand(0));
  }
  void binary(auto function) const {
    lanes::transform(count, static_cast<T*>(result), function, operand(0), operand(1));
  }
  void compare(auto function) const {
    lanes::transform(count, static_cast<int64_t*>(result), function, operand(0), operand(1));
  }
  void select() const {
    const auto choose = [](int64_t condition, T yes, T no) { return condition != 0 ? yes : no; };
    lanes::transform(count, static_cast<T*>(result), choose,
                     static_cast<const int64_t*>(operands[0]), operand(1), operand(2));
  }
};

template <std::floating_point T>
void apply_specific(Op op, const Arrays<T>& arrays) {
  switch (op) {
    case Op::floor: return arrays.unary([](T x) { return std::floor(x); });
    case Op::ceil: return arrays.unary([](T x) { return std::ceil(x); });
    case Op::round: return arrays.unary([](T x) { return std::rint(x); });
    case Op::sqrt: return arrays.unary([](T x) { return std::sqrt(x); });
    case Op::exp: return arrays.unary([](T x) { return std::exp(x); });
    case Op::log: return arrays.unary([](T x) { return std::log(x); });
    case Op::sin: return arrays.unary([](T x) { return std::sin(x); });
    case Op::cos: return arrays.unary([](T x) { return std::cos(x); });
    case Op::tanh: return arrays.unary([](T x) { return std::tanh(x); });
    case Op::erf: return arrays.unary([](T x) { return std::erf(x); });
    case Op::sigmoid:
      return arrays.unary([](T x) { return static_cast<T>(1 / (1 + std::exp(-double{x}))); });
    default: invalid("{} is not defined on floats", name_of(op));
  }
}

template <std::integral T>
void apply_specific(Op op, const Arrays<T>& arrays) {
  switch (op) {
    case Op::floor:
    case Op::ceil:
    case Op::round: return arrays.unary([](T x) { return x; });
    case Op::bit_not: return arrays.unary([](T x) { return ~x; });
    case Op::bit_and: return arrays.binary([](T a, T b) { return a & b; });
    case Op::bit_or: return arrays.binary([](T a, T b) { return a | b; });
    case Op::bit_xor: return arrays.binary([](T a, T b) { return a ^ b; });
    case Op::shift_left: return arrays.binary([](T a, T b) { return scalar::shift_left(a, b); });
    case Op::shift_right: return arrays.binary([](T a, T b) { return scalar::shift_right(a, b); });
    default: invalid("{} is not defined on integers", name_of(op));
  }
}

template <class T>
void apply(Op op, const Arrays<T>& arrays) {
  switch (op) {
    case Op::negate: return arrays.unary([](T x) { return scalar::negate(x); });
    case Op::abs: return arrays.unary([](T x) { return scalar::abs(x); });
    case Op::add: return arrays.binary([](T a, T b) { return scalar::add(a, b); });
    case Op::subtract: return arrays.binary([](T a, T b) { return scalar::subtract(a, b); });
    case Op::multiply: return arrays.binary([](T a, T b) { return scalar::multiply(a, b); });
    case Op::divide: return arrays.binary([](T a, T b) { return scalar::divide(a, b); });
    case Op::remainder: return arrays.binary([](T a, T b) { return scalar::remainder(a, b); });
    case Op::pow: return arrays.binary([](T a, T b) { return scalar::pow(a, b); });
    case Op::min: return arrays.binary([](T a, T b) { return b < a ? b : a; });
    case Op::max: return arrays.binary([](T a, T b) { return a < b ? b : a; });
    case Op::equal: return arrays.compare([](T a, T b) { return a == b; });
    case Op::less: return arrays.compare([](T a, T b) { return a < b; });
    case Op::less_equal: return arrays.compare([](T a, T b) { return a <= b; });
    case Op::select: return arrays.select();
    default: return apply_specific(op, arrays);
  }
}

/// A very long expression gets short blocks, since each instruction keeps its results.
int64_t block_for(const Expr& expr, int64_t most) {
  constexpr int64_t kMostResults = int64_t{1} << 20;
  const int64_t affordable = kMostResults / std::ssize(expr.code);
  return round_up(std::clamp<int64_t>(std::min(most, affordable), 1, Evaluator::kBlock),
                  lanes::kGroup);
}

}  // namespace

Evaluator::Evaluator(const Expr& expr, int64_t most)
    : expr_(expr),
      block_(block_for(expr, most)),
      results_(expr.code.size() * block_ * lanes::kWidest) {
  for (int position = 0; position < std::ssize(expr.code); ++position) {
    const Instruction& instruction = expr.code[position];
    if (instruction.op != Op::constant) continue;
    lanes::visit(instruction.dtype, [&]<class T>(T) {
      const T value =
          std::integral<T> ? static_cast<T>(instruction.integer) : static_cast<T>(instruction.real);
      std::fill_n(reinterpret_cast<T*>(result_of(position)), block_, value);
    });
  }
}

std::byte* Evaluator::result_of(int position) {
  return results_.data() + position * block_ * lanes::kWidest;
}

void Evaluator::run(std::span<const void* const> inputs, void* output, int64_t count) {
  const int length = static_cast<int>(expr_.code.size());
  for (int64_t first = 0; first < count; first += block_) {
    const int64_t size = std::min(block_, count - first);
    for (int position = 0; position < length; ++position) {
      const auto& [op, dtype, operands, integer, real] = expr_.code[position];
      void* result = result_of(position);
      if (op == Op::constant) continue;
      if (op == Op::input) {
        const auto* elements = static_cast<const std::byte*>(inputs[integer]);
        lanes::load(dtype, elements + first * size_of(dtype), result, size);
        continue;
      }

      std::array<const void*, 3> arrays{};
      for (int i = 0; i < arity(op); ++i) arrays[i] = result_of(operands[i]);
      const DType operand_type = expr_.code[operands[arity(op) - 1]].dtype;
      if (op == Op::cast) {
        lanes::cast(operand_type, arrays[0], dtype, result, size);
      } else {
        lanes::visit(operand_type,
                     [&, op = op]<class T>(T) { apply(op, Arrays<T>{arrays, result, size}); });
      }
      lanes::narrow(dtype, result, size);
    }
    lanes::store(expr_.dtype(), result_of(length - 1),
                 static_cast<std::byte*>(output) + first * size_of(expr_.dtype()), size);
  }
}

Instruction make_constant(DType dtype, const void* element) {
  Instruction constant{.op = Op::constant, .dtype = dtype};
  lanes::visit(dtype, [&]<class T>(T lane) {
    lanes::load(dtype, element, &lane, 1);
    if constexpr (std::integral<T>) {
      constant.integer = static_cast<int64_t>(lane);
    } else {
      constant.real = lane;
    }
  });
  return constant;
}

Instruction fold(Op op, DType dtype, std::span<const Instruction> operands) {
  Expr expr{{operands.begin(), operands.end()}};
  Instruction instruction{.op = op, .dtype = dtype};
  for (int i = 0; i < arity(op); ++i) instruction.operands[i] = i;
  expr.code.push_back(instruction);

  std::array<std::byte, lanes::kWidest> element{};
  Evaluator(expr, 1).run({}, element.data(), 1);
  return make_constant(dtype, element.data());
}

void convert(DType from, const void* input, DType to, void* output, int64_t count) {
  const Expr expr{
      {{.op = Op::input, .dtype = from}, {.op = Op::cast, .dtype = to, .operands = {0, -1, -1}}}};
  Evaluator(expr, count).run({&input, 1}, output, count);
}

}  // namespace tenon::expr
