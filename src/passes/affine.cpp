#include "passes/affine.h"

#include <algorithm>
#include <cmath>

namespace tenon::passes {

using expr::Op;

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
