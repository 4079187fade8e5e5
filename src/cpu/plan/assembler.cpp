#include "cpu/plan/assembler.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tenon::cpu {
namespace {

using expr::Op;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
// Bounds the recursion. Expressions in real models have a few dozen instructions.
constexpr size_t kMaxInstructions = 1024;

/// The instruction that does `op` with its first operand in the accumulator.
std::optional<Opcode> opcode_for(Op op) {
  switch (op) {
    case Op::abs: return Opcode::abs;
    case Op::floor: return Opcode::floor;
    case Op::ceil: return Opcode::ceil;
    case Op::round: return Opcode::round;
    case Op::sqrt: return Opcode::sqrt;
    case Op::exp: return Opcode::exp;
    case Op::log: return Opcode::log;
    case Op::sin: return Opcode::sin;
    case Op::cos: return Opcode::cos;
    case Op::tanh: return Opcode::tanh;
    case Op::erf: return Opcode::erf;
    case Op::sigmoid: return Opcode::sigmoid;
    case Op::add: return Opcode::add;
    case Op::subtract: return Opcode::subtract;
    case Op::multiply: return Opcode::multiply;
    case Op::divide: return Opcode::divide;
    case Op::pow: return Opcode::pow;
    case Op::min:
    case Op::bit_and: return Opcode::min;
    case Op::max:
    case Op::bit_or: return Opcode::max;
    case Op::equal: return Opcode::equal;
    case Op::less: return Opcode::less;
    case Op::less_equal: return Opcode::less_equal;
    case Op::select: return Opcode::select;
    default: return std::nullopt;
  }
}

/// The same with its second operand in the accumulator.
std::optional<Opcode> swapped(Opcode opcode) {
  switch (opcode) {
    case Opcode::add:
    case Opcode::multiply:
    case Opcode::equal: return opcode;
    case Opcode::subtract: return Opcode::subtract_from;
    case Opcode::divide: return Opcode::divide_into;
    default: return std::nullopt;
  }
}

/// Whether an instruction may fold this factor into its own constants.
bool is_usual(float factor) {
  return factor >= 1.0F / 64 && factor <= 64;
}

class Assembler {
 public:
  Assembler(const expr::Expr& expr, int inputs)
      : code_(expr.code), inputs_(inputs), uses_(code_.size()), places_(code_.size(), -1) {
    for (size_t i = 0; i < code_.size(); ++i) {
      if (code_[i].op == Op::input) places_[i] = static_cast<int>(code_[i].integer);
      for (const int operand : code_[i].operands) {
        if (operand >= 0) ++uses_[operand];
      }
    }
  }

  std::optional<Program> run() {
    compute(static_cast<int>(code_.size()) - 1);
    if (failed_ || slots_ > kMaxSlots) return std::nullopt;
    // A value with two uses need not be kept if one instruction took both.
    std::erase_if(commands_, [&](const Command& command) {
      return command.opcode == Opcode::keep && !read_[command.a];
    });
    return Program{std::move(commands_)};
  }

 private:
  /// f(x, k0, k1), which is x itself where nothing matched.
  struct Match {
    int x;
    float k0;
    float k1;
  };

  std::optional<float> constant(int value) const {
    const expr::Instruction& instruction = code_[value];
    if (instruction.op != Op::constant) return std::nullopt;
    return static_cast<float>(instruction.dtype == DType::f32
                                  ? instruction.real
                                  : static_cast<double>(instruction.integer));
  }

  /// True if `value` is `op` and may vanish into the instruction that computes `root`.
  bool absorbs(int root, int value, Op op) const {
    return code_[value].op == op && (value == root || uses_[value] == 1);
  }

  /// If `value` is `op` of something and a constant, moves `value` to that something.
  std::optional<float> peel(int root, int& value, Op op) const {
    if (!absorbs(root, value, op)) return std::nullopt;
    const auto [left, right, unused] = code_[value].operands;
    const bool commutes = op == Op::add || op == Op::multiply;
    if (!constant(right) && !(commutes && constant(left))) return std::nullopt;
    value = constant(right) ? left : right;
    return constant(value == left ? right : left);
  }

  Match affine(int root, int x) const {
    // Adding -0 changes nothing, not even the sign of a zero.
    float shift = -0.0F;
    if (const auto addend = peel(root, x, Op::add)) {
      shift = *addend;
    } else if (const auto subtrahend = peel(root, x, Op::subtract)) {
      shift = -*subtrahend;
    }
    const float scale = peel(root, x, Op::multiply).value_or(1);
    return {x, scale, shift};
  }

  Match clamp(int root, int x) const {
    const float high = peel(root, x, Op::min).value_or(kInfinity);
    const float low = peel(root, x, Op::max).value_or(-kInfinity);
    return {x, low, high};
  }

  bool in_memory(int value) const { return places_[value] >= 0 || constant(value); }

  uint8_t new_slot() {
    // Beyond the last slot the program is discarded.
    return static_cast<uint8_t>(inputs_ + std::min(slots_++, kMaxSlots - 1));
  }

  void keep(int value) {
    places_[value] = new_slot();
    commands_.push_back({Opcode::keep, static_cast<uint8_t>(places_[value])});
  }

  /// Where `value` lies in memory. This may change the accumulator.
  uint8_t operand(int value) {
    if (places_[value] < 0) {
      if (const auto k = constant(value)) {
        places_[value] = new_slot();
        commands_.push_back({Opcode::fill, static_cast<uint8_t>(places_[value]), 0, {*k}});
      } else {
        compute(value);
        if (places_[value] < 0) keep(value);
      }
    }
    read_[places_[value]] = true;
    return static_cast<uint8_t>(places_[value]);
  }

  /// Brings `value` into the accumulator.
  void compute(int value) {
    if (value == accumulator_) return;
    if (in_memory(value)) {
      commands_.push_back({Opcode::load, operand(value)});
    } else {
      if (!emit_sequence(value)) emit_single(value);
      if (uses_[value] > 1) keep(value);
    }
    accumulator_ = value;
  }

  bool emit(int x, Command command) {
    compute(x);
    commands_.push_back(command);
    return true;
  }

  bool emit_sequence(int value) {
    if (const Match m = affine(value, value); m.x != value) {
      emit_affine(m);
      return true;
    }
    if (const Match m = clamp(value, value); m.x != value) {
      return emit(m.x, {Opcode::clamp, 0, 0, {m.k0, m.k1}});
    }
    const expr::Instruction& instruction = code_[value];
    if (instruction.op == Op::select) return emit_below_zero(value);
    if (instruction.op == Op::add && emit_softplus(value)) return true;
    if (expr::arity(instruction.op) != 2) return false;
    for (const int side : {0, 1}) {
      const int x = instruction.operands[side];
      const int other = instruction.operands[1 - side];
      if (instruction.op == Op::multiply && emit_gate(value, x, other)) return true;
      if (instruction.op == Op::add && absorbs(value, x, Op::multiply) && in_memory(other)) {
        auto [left, right, unused] = code_[x].operands;
        if (!in_memory(right)) std::swap(left, right);
        if (in_memory(right))
          return emit(left, {Opcode::multiply_add, operand(right), operand(other)});
      }
    }
    return false;
  }

  /// x < 0 ? f(x) : x
  bool emit_below_zero(int root) {
    const auto [condition, below, x] = code_[root].operands;
    const auto [left, right, unused] = code_[condition].operands;
    if (!absorbs(root, condition, Op::less) || left != x || constant(right) != 0) return false;
    const Match m = affine(root, below);
    if (m.x == x) return m.k1 == 0 && emit(x, {Opcode::leaky, 0, 0, {m.k0}});
    return absorbs(root, m.x, Op::exp) && code_[m.x].operands[0] == x && is_usual(m.k0) &&
           emit(x, {Opcode::elu, 0, 0, {m.k0, m.k1}});
  }

  /// max(x, 0) + log(1 + exp(-|x|))
  bool emit_softplus(int root) {
    auto [x, rest, unused] = code_[root].operands;
    const auto unwrap = [&](Op op) {
      if (!absorbs(root, rest, op)) return false;
      rest = code_[rest].operands[0];
      return true;
    };
    return peel(root, x, Op::max) == 0 && unwrap(Op::log) && peel(root, rest, Op::add) == 1 &&
           unwrap(Op::exp) && unwrap(Op::negate) && unwrap(Op::abs) && rest == x &&
           emit(x, {Opcode::softplus});
  }

  bool emit_gate(int root, int x, int gate) {
    const auto affine_of_x = [&](int value) {
      return value == x ? Match{x, 1, 0} : affine(root, value);
    };
    const auto is_rate = [&](const Match& m) { return m.x == x && m.k1 == 0 && is_usual(m.k0); };
    if (const Match bounds = clamp(root, gate); bounds.x != gate) {
      const Match m = affine_of_x(bounds.x);
      return m.x == x && bounds.k0 <= bounds.k1 &&
             emit(x, {Opcode::gate_clamp, 0, 0, {m.k0, m.k1, bounds.k0, bounds.k1, -0.0F}});
    }
    if (absorbs(root, gate, Op::sigmoid)) {
      const Match inner = affine_of_x(code_[gate].operands[0]);
      return is_rate(inner) && emit(x, {Opcode::gate_sigmoid, 0, 0, {inner.k0}});
    }
    const Match outer = affine(root, gate);
    if (!absorbs(root, outer.x, Op::erf)) return false;
    const Match inner = affine_of_x(code_[outer.x].operands[0]);
    return is_rate(inner) && outer.k0 == outer.k1 &&
           emit(x, {Opcode::gate_erf, 0, 0, {inner.k0, outer.k0}});
  }

  /// A gate that has just left its result in the accumulator takes a scale and shift into its own
  /// constants, if it has them.
  void emit_affine(const Match& m) {
    compute(m.x);
    if (failed_) return;  // There may be no command yet.
    Command& last = commands_.back();
    const bool moderate = std::abs(m.k0) > 0x1p-20F && std::abs(m.k0) < 0x1p20F;
    if (moderate && last.opcode == Opcode::gate_clamp) {
      for (float& k : last.k) k *= m.k0;
      if (m.k0 < 0) std::swap(last.k[2], last.k[3]);
      last.k[4] += m.k1;
    } else if (moderate && last.opcode == Opcode::gate_erf && m.k1 == 0) {
      last.k[1] *= m.k0;
    } else {
      commands_.push_back({Opcode::affine, 0, 0, {m.k0, m.k1}});
    }
  }

  void emit_single(int value) {
    const expr::Instruction& instruction = code_[value];
    auto [first, second, third] = instruction.operands;
    if (instruction.op == Op::negate || instruction.op == Op::bit_not) {
      emit(first, {Opcode::affine, 0, 0, {-1, instruction.op == Op::negate ? -0.0F : 1}});
      return;
    }
    if (instruction.op == Op::cast && instruction.dtype == DType::f32) {
      compute(first);
      return;
    }
    const std::optional<Opcode> opcode = opcode_for(instruction.op);
    if (!opcode) {
      failed_ = true;
      return;
    }
    Command command{*opcode};
    const std::optional<Opcode> reverse = swapped(*opcode);
    if (reverse && in_memory(first) && (!in_memory(second) || second == accumulator_)) {
      std::swap(first, second);
      command.opcode = *reverse;
    }
    if (second >= 0) command.a = operand(second);
    if (third >= 0) command.b = operand(third);
    emit(first, command);
  }

  const std::vector<expr::Instruction>& code_;
  int inputs_;
  std::vector<int> uses_;
  std::vector<int> places_;
  std::array<bool, kMaxInputs + kMaxSlots> read_{};
  std::vector<Command> commands_;
  int accumulator_ = -1;
  int slots_ = 0;
  bool failed_ = false;
};

}  // namespace

double Program::cycles() const {
  double total = 1;
  for (const Command& command : commands) {
    switch (command.opcode) {
      case Opcode::load:
      case Opcode::keep:
      case Opcode::fill: break;
      case Opcode::gate_erf:
      case Opcode::gate_sigmoid:
      case Opcode::sigmoid:
      case Opcode::elu:
      case Opcode::softplus:
      case Opcode::exp:
      case Opcode::log:
      case Opcode::tanh:
      case Opcode::erf: total += 8; break;
      case Opcode::sin:
      case Opcode::cos:
      case Opcode::pow: total += 150; break;
      default: total += 1;
    }
  }
  return total;
}

std::optional<Program> assemble(const expr::Expr& expr, int inputs) {
  const auto has_machine_type = [](const expr::Instruction& instruction) {
    return instruction.dtype == DType::f32 ||
           (instruction.dtype == DType::boolean && instruction.op != Op::input);
  };
  if (inputs > kMaxInputs || expr.code.size() > kMaxInstructions || expr.dtype() != DType::f32 ||
      !std::ranges::all_of(expr.code, has_machine_type)) {
    return std::nullopt;
  }
  return Assembler(expr, inputs).run();
}

}  // namespace tenon::cpu
