#include "cuda/plan/compose.h"

namespace tenon::cuda {
namespace {

using expr::Traced;

/// Replays `function`, whose views it appends to `operands`. `own` stands in for an absent one.
Traced replay(const Pointwise& function, std::vector<std::optional<View>>& operands,
              const std::optional<Traced>& own = {}) {
  std::vector<Traced> inputs(function.operands.size(), Traced(0));
  for (const expr::Instruction& instruction : function.expr.code) {
    if (instruction.op != expr::Op::input) continue;
    const std::optional<View>& operand = function.operands[instruction.integer];
    if (!operand && own) {
      inputs[instruction.integer] = cast(*own, instruction.dtype);
      continue;
    }
    inputs[instruction.integer] =
        Traced::input(static_cast<int>(operands.size()), instruction.dtype);
    operands.push_back(operand);
  }
  return call(function.expr, inputs);
}

}  // namespace

Pointwise combined(const std::vector<Pointwise>& parts,
                   const std::function<Traced(std::span<const Traced>)>& function) {
  Pointwise result;
  std::vector<Traced> values;
  values.reserve(parts.size());
  for (const Pointwise& part : parts) values.push_back(replay(part, result.operands));
  result.expr = finish(function(values));
  return result;
}

Pointwise converted(const Pointwise& function, DType dtype) {
  return combined({function}, [&](std::span<const Traced> x) { return cast(x[0], dtype); });
}

Pointwise pruned(const Pointwise& function) {
  // The first pass drops the instructions, and the second the operands.
  const auto same = [](std::span<const Traced> x) { return x[0]; };
  return combined({combined({function}, same)}, same);
}

Sink fed_by(const Sink& sink, const Pointwise& value) {
  Sink result{{}, sink.output};
  const Traced own = replay(value, result.function.operands);
  result.function.expr = finish(replay(sink.function, result.function.operands, own));
  return result;
}

Sink rounding_to(const Sink& sink, DType dtype, DType real) {
  if (is_float(dtype)) return sink;
  return fed_by(sink, combined({Pointwise::own(real)},
                               [](std::span<const Traced> x) { return round(x[0]); }));
}

Sink storing(const View& output) {
  return {Pointwise::own(output.dtype), output};
}

DType real_for(DType dtype) {
  return is_float(dtype) && dtype != DType::f64 ? DType::f32 : DType::f64;
}

}  // namespace tenon::cuda
