#include "passes/affine.h"

#include <algorithm>
#include <cmath>

namespace tenon::passes {

using expr::Op;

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

std::optional<AffineStep> affine_step(const expr::Instruction& instruction,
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

std::optional<AffineTail> affine_tail(const Graph& graph, const Node& map, int axis,
                                      int64_t channels) {
  const auto& code = map.as<prim::Map>()->expr.code;
  const auto per_channel = [&](int position) -> const Tensor* {
    if (code[position].op != Op::input) return nullptr;
    const Tensor* tensor = graph.constant(map.inputs[code[position].integer]);
    const bool fits = tensor && tensor->size() == channels && tensor->shape()[axis] == channels;
    return fits ? tensor : nullptr;
  };
  const auto is_constant = [&](int position) {
    return code[position].op == Op::constant || per_channel(position) != nullptr;
  };

  std::optional<AffineTail> tail;
  int core = static_cast<int>(code.size()) - 1;
  while (const auto step = affine_step(code[core], is_constant)) {
    const Tensor* tensor = step->constant < 0 ? nullptr : per_channel(step->constant);
    const double scalar = step->constant < 0 ? 0 : code[step->constant].real;
    const auto values = tensor ? tensor->values<const float>() : std::span<const float>();
    std::vector<Affine> longer = tail ? tail->channels : std::vector<Affine>(channels);
    for (int64_t c = 0; c < channels; ++c) {
      longer[c] = longer[c].after(step->function(tensor ? values[c] : scalar));
    }
    if (!std::ranges::all_of(longer, &Affine::fits_weights)) break;
    core = step->operand;
    tail = {core, std::move(longer)};
  }
  return tail;
}

std::optional<ValueId> bare_operand(const Node& map, const AffineTail& tail) {
  const expr::Instruction& core = map.as<prim::Map>()->expr.code[tail.core];
  if (core.op != Op::input) return std::nullopt;
  return map.inputs[core.integer];
}

}  // namespace tenon::passes
