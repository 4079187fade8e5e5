// Expressions, spelled out in elementwise operators.

#include "expr/scalar.h"
#include "graph/reference/arrays.h"
#include "onnx/export/operators.h"

namespace tenon::exporter {
namespace {

using expr::Instruction;
using expr::Op;

bool is_unsigned(DType dtype) {
  return !is_float(dtype) && expr::scalar::limits_of(dtype).lowest == 0;
}

/// The operator that means the same on floats, or on integers if it takes no floats.
std::string_view operator_for(Op op) {
  static const std::map<Op, std::string_view> kOperators{{Op::negate, "Neg"},
                                                         {Op::abs, "Abs"},
                                                         {Op::floor, "Floor"},
                                                         {Op::ceil, "Ceil"},
                                                         {Op::round, "Round"},
                                                         {Op::sqrt, "Sqrt"},
                                                         {Op::exp, "Exp"},
                                                         {Op::log, "Log"},
                                                         {Op::sin, "Sin"},
                                                         {Op::cos, "Cos"},
                                                         {Op::tanh, "Tanh"},
                                                         {Op::erf, "Erf"},
                                                         {Op::sigmoid, "Sigmoid"},
                                                         {Op::bit_not, "BitwiseNot"},
                                                         {Op::add, "Add"},
                                                         {Op::subtract, "Sub"},
                                                         {Op::multiply, "Mul"},
                                                         {Op::divide, "Div"},
                                                         {Op::pow, "Pow"},
                                                         {Op::min, "Min"},
                                                         {Op::max, "Max"},
                                                         {Op::bit_and, "BitwiseAnd"},
                                                         {Op::bit_or, "BitwiseOr"},
                                                         {Op::bit_xor, "BitwiseXor"},
                                                         {Op::equal, "Equal"},
                                                         {Op::less, "Less"},
                                                         {Op::less_equal, "LessOrEqual"},
                                                         {Op::select, "Where"}};
  return kOperators.at(op);
}

class Speller {
 public:
  Speller(const expr::Expr& expr, Scope& scope)
      : code_(expr.code), scope_(scope), out_(scope.out()), names_(code_.size()) {}

  Name value(int position) {
    Name& name = names_[position];
    if (name.empty() && is_float(code_[position].dtype)) name = activation(position);
    if (name.empty()) name = operation(code_[position]);
    return name;
  }

 private:
  /// An instruction `op(operand, constant)`.
  struct WithConstant {
    int operand;
    int constant;
    double value;
  };

  std::optional<WithConstant> match(int position, Op op) const {
    const auto [first, second, third] = code_[position].operands;
    if (code_[position].op != op || code_[second].op != Op::constant) return std::nullopt;
    return WithConstant{first, second, code_[second].real};
  }

  /// Runtimes fuse an activation into a convolution only under its own name. Empty for any other.
  Name activation(int position) {
    // Beyond Relu and Clip, their attributes are float32.
    const bool is_double = code_[position].dtype == DType::f64;
    if (const auto low = match(position, Op::max); low && low->value == 0) {
      return out_.emit("Relu", {value(low->operand)});
    }
    if (const auto high = match(position, Op::min)) {
      const auto low = match(high->operand, Op::max);
      if (!low || !(low->value <= high->value)) return {};
      const auto shift = match(low->operand, Op::add);
      const auto scale = shift ? match(shift->operand, Op::multiply) : std::nullopt;
      if (scale && low->value == 0 && high->value == 1 && !is_double) {
        return out_.emit("HardSigmoid", {value(scale->operand)},
                         {{"alpha", static_cast<float>(scale->value)},
                          {"beta", static_cast<float>(shift->value)}});
      }
      return out_.emit("Clip", {value(low->operand), value(low->constant), value(high->constant)});
    }
    if (code_[position].op != Op::select || is_double) return {};
    const auto [condition, negative, x] = code_[position].operands;
    const auto test = match(condition, Op::less);
    const auto slope = match(negative, Op::multiply);
    if (!test || !slope || test->value != 0 || test->operand != x || slope->operand != x) return {};
    return out_.emit("LeakyRelu", {value(x)}, {{"alpha", static_cast<float>(slope->value)}});
  }

  Name operation(const Instruction& instruction) {
    const Op op = instruction.op;
    if (op == Op::input) return scope_.input(instruction.integer);
    if (op == Op::constant) return constant(instruction);
    Names x;
    for (int i = 0; i < arity(op); ++i) x.push_back(value(instruction.operands[i]));
    const DType dtype = code_[instruction.operands[x.size() - 1]].dtype;
    if (op == Op::cast) return cast(x[0], dtype, instruction.dtype);
    if (dtype == DType::boolean) return on_booleans(op, x);
    if (!is_float(dtype)) return on_integers(op, x, dtype);
    if (op == Op::remainder) return out_.emit("Mod", x, {{"fmod", int64_t{1}}});
    return out_.emit(operator_for(op), x);
  }

  Name constant(const Instruction& constant) {
    if (is_float(constant.dtype)) return out_.scalar(constant.dtype, constant.real);
    return out_.constant(
        reference::cast(Tensor::from({}, Integers{constant.integer}), constant.dtype));
  }

  /// ONNX leaves open what a float out of range becomes, and quantising relies on saturation.
  Name cast(Name x, DType from, DType to) {
    if (!is_float(from) || is_float(to) || to == DType::boolean || size_of(to) > 2) {
      return out_.cast(x, from, to);
    }
    const DType wide = from == DType::f64 ? from : DType::f32;
    const auto [lowest, highest] = expr::scalar::limits_of(to);
    x = out_.emit("Clip", {out_.cast(x, from, wide), out_.scalar(wide, static_cast<double>(lowest)),
                           out_.scalar(wide, static_cast<double>(highest))});
    return out_.cast(x, wide, to);
  }

  Name on_booleans(Op op, const Names& x) {
    const auto negated = [&] { return out_.emit("Not", {x[0]}); };
    switch (op) {
      case Op::bit_not: return negated();
      case Op::min:
      case Op::bit_and: return out_.emit("And", x);
      case Op::max:
      case Op::bit_or: return out_.emit("Or", x);
      case Op::bit_xor: return out_.emit("Xor", x);
      case Op::less: return out_.emit("And", {negated(), x[1]});
      case Op::less_equal: return out_.emit("Or", {negated(), x[1]});
      case Op::select:
        // Few runtimes have a Where on booleans.
        return out_.emit("Or",
                         {out_.emit("And", {x[0], x[1]}), out_.emit("And", {negated(), x[2]})});
      default: return out_.emit(operator_for(op), x);
    }
  }

  Name on_integers(Op op, const Names& x, DType dtype) {
    const auto in_type = [&](DType wide, std::string_view name, Attributes attributes = {}) {
      Names operands{out_.cast(x[0], dtype, wide), out_.cast(x[1], dtype, wide)};
      return out_.cast(out_.emit(name, std::move(operands), std::move(attributes)), wide, dtype);
    };
    // BitShift takes only unsigned types.
    const DType bits = is_unsigned(dtype) ? dtype : DType::u64;
    switch (op) {
      case Op::floor:
      case Op::ceil:
      case Op::round: return x[0];
      case Op::negate:
        if (is_unsigned(dtype)) return out_.emit("Sub", {out_.scalar(dtype, 0), x[0]});
        break;
      case Op::remainder:
        // With 'fmod', runtimes go through floats and lose the last digits of an int64.
        return out_.emit("Sub", {x[0], out_.emit("Mul", {out_.emit("Div", x), x[1]})});
      case Op::pow: return in_type(dtype == DType::i32 ? dtype : DType::i64, "Pow");
      case Op::shift_left: return in_type(bits, "BitShift", {{"direction", std::string("LEFT")}});
      case Op::shift_right: {
        const Attributes right{{"direction", std::string("RIGHT")}};
        if (bits == dtype) return out_.emit("BitShift", x, right);
        // A negative number is inverted before and after, which brings in ones.
        const Name is_negative = out_.emit("Less", {x[0], out_.scalar(dtype, 0)});
        const Name sign = out_.emit("Neg", {out_.cast(is_negative, DType::boolean, dtype)});
        const Name size = out_.cast(out_.emit("BitwiseXor", {x[0], sign}), dtype, bits);
        const Name shifted = out_.emit("BitShift", {size, out_.cast(x[1], dtype, bits)}, right);
        return out_.emit("BitwiseXor", {out_.cast(shifted, bits, dtype), sign});
      }
      default: break;
    }
    return out_.emit(operator_for(op), x);
  }

  const std::vector<Instruction>& code_;
  Scope& scope_;
  Emitter& out_;
  Names names_;
};

}  // namespace

Name write(const prim::Map& map, Scope& scope) {
  return Speller(map.expr, scope).value(static_cast<int>(map.expr.code.size()) - 1);
}

}  // namespace tenon::exporter
