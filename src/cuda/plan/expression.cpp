#include "cuda/plan/expression.h"

#include <bit>
#include <cmath>

#include "base/fail.h"
#include "cuda/plan/call.h"
#include "expr/algebra.h"

namespace tenon::cuda {
namespace {

using expr::Instruction;
using expr::Op;

std::string constant_text(const Instruction& constant) {
  if (constant.dtype == DType::f64) {
    return fmt::format("bit_cast<double>({}ULL)", std::bit_cast<uint64_t>(constant.real));
  }
  if (is_float(constant.dtype)) return float_literal(static_cast<float>(constant.real));
  return fmt::format("static_cast<{}>({}ULL)", type_name(constant.dtype),
                     static_cast<uint64_t>(constant.integer));
}

/// A cheaper way than the operation's own function to compute an instruction in `float`, or "".
std::string shortcut(const expr::Expr& expr, const Instruction& instruction, bool rough) {
  const auto [a, b, c] = instruction.operands;
  const Op op = instruction.op;
  if ((op == Op::min || op == Op::max) && expr.code[b].op == Op::constant &&
      !std::isnan(expr.code[b].real)) {
    return fmt::format("{}imum_or_nan(t{}, t{})", name_of(op), a, b);
  }
  if (!rough) return "";
  if (op == Op::exp || op == Op::tanh || op == Op::erf || op == Op::sigmoid) {
    return fmt::format("math::rough::{}(t{})", name_of(op), a);
  }
  if (op == Op::multiply) {
    for (const auto& [x, gate] : {std::pair(a, b), std::pair(b, a)}) {
      if (expr.code[gate].op == Op::sigmoid && expr.code[gate].operands[0] == x) {
        return fmt::format("math::rough::swish(t{})", x);
      }
    }
  }
  return "";
}

std::string instruction_text(const expr::Expr& expr, const Instruction& instruction,
                             std::span<const std::string> inputs, bool rough) {
  if (instruction.op == Op::input) return inputs[instruction.integer];
  if (instruction.op == Op::constant) return constant_text(instruction);
  if (rounds_to_byte(expr, instruction)) {
    return fmt::format("round_to_byte<{}>(t{})", type_name(instruction.dtype),
                       expr.code[instruction.operands[0]].operands[0]);
  }
  if (instruction.op == Op::cast) {
    return fmt::format("math::cast<{}>(t{})", type_name(instruction.dtype),
                       instruction.operands[0]);
  }
  if (wide_name(instruction.dtype) == "float") {
    if (std::string text = shortcut(expr, instruction, rough); !text.empty()) return text;
  }
  return fmt::format(
      "math::{}(t{})", name_of(instruction.op),
      fmt::join(std::span(instruction.operands).first(arity(instruction.op)), ", t"));
}

}  // namespace

std::string print_statements(const expr::Expr& expr, std::span<const std::string> inputs,
                             bool rough) {
  // The compiler's time grows faster than the length, and it cannot be interrupted.
  constexpr size_t kLongest = 10'000;
  if (expr.code.size() > kLongest) {
    unsupported("its expression has {} operations, and a GPU's kernel takes {}; use device 'cpu'",
                expr.code.size(), kLongest);
  }
  const std::vector<bool> exact = expr::find_exact(expr, /*result_is_exact=*/false);
  std::string text;
  for (size_t i = 0; i < expr.code.size(); ++i) {
    const DType dtype = expr.code[i].dtype;
    std::string value = instruction_text(expr, expr.code[i], inputs, rough);
    // 16-bit arithmetic is rounded on the way only where that could turn a comparison or a step.
    if (exact[i] && expr.code[i].op > Op::cast && wide_name(dtype) != type_name(dtype)) {
      value = fmt::format("math::cast<{}>({})", type_name(dtype), value);
    }
    text += fmt::format("    const {} t{} = {};\n", wide_name(dtype), i, value);
  }
  return text + fmt::format("    return t{};\n", expr.code.size() - 1);
}

bool rounds_to_byte(const expr::Expr& expr, const Instruction& instruction) {
  if (instruction.op != Op::cast || !is_byte(instruction.dtype)) return false;
  const Instruction& operand = expr.code[instruction.operands[0]];
  return operand.op == Op::round && operand.dtype == DType::f32;
}

int instruction_count(const expr::Expr& expr) {
  constexpr int kCurved = 6;
  int count = 0;
  for (const Instruction& instruction : expr.code) {
    const Op op = instruction.op;
    if (op == Op::input || op == Op::constant) continue;
    const bool is_curved =
        (op >= Op::sqrt && op <= Op::sigmoid) || (op >= Op::divide && op <= Op::pow);
    count += is_curved ? kCurved : 1;
  }
  return count;
}

std::string_view wide_name(DType dtype) {
  return type_name(is_half(dtype) ? DType::f32 : dtype);
}

std::string float_literal(float value) {
  return std::isfinite(value) ? fmt::format("{:a}F", value)
                              : fmt::format("__uint_as_float({}U)", std::bit_cast<uint32_t>(value));
}

}  // namespace tenon::cuda
