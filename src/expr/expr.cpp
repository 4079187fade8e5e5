#include "expr/expr.h"

#include "base/fail.h"
#include "expr/typing.h"

namespace tenon::expr {
namespace {

enum class Domain : uint8_t { any, numbers, floats, integers, bits };

struct Description {
  std::string_view name;
  Domain domain = Domain::any;
  /// For an infix operator: its sign, and how tightly it binds.
  std::string_view sign;
  int precedence = 0;
};

constexpr std::array<Description, 34> kDescriptions{{
    {"input"},
    {"constant"},
    {"cast"},
    {"negate", Domain::numbers},
    {"abs", Domain::numbers},
    {"floor", Domain::numbers},
    {"ceil", Domain::numbers},
    {"round", Domain::numbers},
    {"sqrt", Domain::floats},
    {"exp", Domain::floats},
    {"log", Domain::floats},
    {"sin", Domain::floats},
    {"cos", Domain::floats},
    {"tanh", Domain::floats},
    {"erf", Domain::floats},
    {"sigmoid", Domain::floats},
    {"bit_not", Domain::bits},
    {"add", Domain::numbers, "+", 2},
    {"subtract", Domain::numbers, "-", 2},
    {"multiply", Domain::numbers, "*", 3},
    {"divide", Domain::numbers, "/", 3},
    {"remainder", Domain::numbers},
    {"pow", Domain::numbers},
    {"min"},
    {"max"},
    {"bit_and", Domain::bits},
    {"bit_or", Domain::bits},
    {"bit_xor", Domain::bits},
    {"shift_left", Domain::integers},
    {"shift_right", Domain::integers},
    {"equal", Domain::any, "==", 1},
    {"less", Domain::any, "<", 1},
    {"less_equal", Domain::any, "<=", 1},
    {"select"},
}};
static_assert(kDescriptions.size() == static_cast<size_t>(Op::select) + 1);

const Description& description_of(Op op) {
  return kDescriptions.at(static_cast<size_t>(op));
}

bool contains(Domain domain, DType dtype) {
  switch (domain) {
    case Domain::numbers: return dtype != DType::boolean;
    case Domain::floats: return is_float(dtype);
    case Domain::integers: return !is_float(dtype) && dtype != DType::boolean;
    case Domain::bits: return !is_float(dtype);
    case Domain::any: break;
  }
  return true;
}

struct Text {
  static constexpr int kTightest = 4;

  std::string text;
  int precedence = kTightest;

  std::string within(int context) const { return precedence < context ? "(" + text + ")" : text; }
};

std::string constant_text(const Instruction& constant) {
  if (constant.dtype == DType::f64) return fmt::format("{}", constant.real);
  if (is_float(constant.dtype)) return fmt::format("{}", static_cast<float>(constant.real));
  if (constant.dtype == DType::boolean) return constant.integer != 0 ? "true" : "false";
  if (constant.dtype == DType::u64) return std::to_string(static_cast<uint64_t>(constant.integer));
  return std::to_string(constant.integer);
}

Text text_of(const Instruction& instruction, std::span<const Text> earlier) {
  if (instruction.op == Op::input) return {fmt::format("x{}", instruction.integer)};
  if (instruction.op == Op::constant) return {constant_text(instruction)};

  const auto operand = [&](int i) -> const Text& { return earlier[instruction.operands[i]]; };
  const Description& description = description_of(instruction.op);
  if (const int precedence = description.precedence; precedence > 0) {
    return {fmt::format("{} {} {}", operand(0).within(precedence), description.sign,
                        operand(1).within(precedence + 1)),
            precedence};
  }
  std::string text(instruction.op == Op::cast ? name_of(instruction.dtype) : description.name);
  for (int i = 0; i < arity(instruction.op); ++i) {
    text += i == 0 ? "(" : ", ";
    text += operand(i).text;
  }
  return {text + ")"};
}

}  // namespace

int arity(Op op) {
  if (op < Op::cast) return 0;
  if (op < Op::add) return 1;
  return op < Op::select ? 2 : 3;
}

std::string_view name_of(Op op) {
  return description_of(op).name;
}

DType result_type(Op op, std::span<const DType> operands) {
  if (op == Op::select) {
    if (operands[0] != DType::boolean) {
      invalid("the condition of select must be bool, not {}", name_of(operands[0]));
    }
    operands = operands.subspan(1);
  }
  const DType dtype = operands.front();
  if (operands.back() != dtype) {
    invalid("{} needs operands of one type, not {} and {}; cast one of them", name_of(op),
            name_of(dtype), name_of(operands.back()));
  }
  if (!contains(description_of(op).domain, dtype)) {
    invalid("{} is not defined on {}", name_of(op), name_of(dtype));
  }
  return op == Op::equal || op == Op::less || op == Op::less_equal ? DType::boolean : dtype;
}

void verify(const Expr& expr) {
  if (expr.code.empty()) invalid("the expression is empty");
  for (int position = 0; position < std::ssize(expr.code); ++position) {
    const Instruction& instruction = expr.code[position];
    const int count = arity(instruction.op);
    std::array<DType, 3> dtypes{};
    for (int i = 0; i < count; ++i) {
      const int operand = instruction.operands[i];
      if (operand < 0 || operand >= position) {
        invalid("instruction {} reads {}, which does not come before it", position, operand);
      }
      dtypes[i] = expr.code[operand].dtype;
    }
    if (instruction.op > Op::cast &&
        result_type(instruction.op, std::span(dtypes).first(count)) != instruction.dtype) {
      invalid("instruction {} cannot give {}", position, name_of(instruction.dtype));
    }
  }
}

std::string to_string(const Expr& expr) {
  if (expr.code.empty()) return "";
  std::vector<int> readers(expr.code.size());
  for (const Instruction& instruction : expr.code) {
    for (int i = 0; i < arity(instruction.op); ++i) ++readers[instruction.operands[i]];
  }

  // A result that is read twice gets a name; spelling it out each time could take exponential room.
  // So does a long one, or else the texts along a chain would take quadratic room.
  constexpr size_t kLongest = 1000;
  std::string definitions;
  int names = 0;
  std::vector<Text> texts;
  for (const Instruction& instruction : expr.code) {
    Text text = text_of(instruction, texts);
    const bool is_shared = readers[texts.size()] > 1 && arity(instruction.op) > 0;
    if (is_shared || text.text.size() > kLongest) {
      definitions += fmt::format("t{} = {}; ", names, text.text);
      text = {fmt::format("t{}", names++)};
    }
    texts.push_back(std::move(text));
  }
  return definitions + texts.back().text;
}

}  // namespace tenon::expr
