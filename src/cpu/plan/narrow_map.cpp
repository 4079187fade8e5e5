// Maps in types narrower than float32.

#include <algorithm>

#include "base/dtype.h"
#include "cpu/plan/primitives.h"
#include "cpu/plan/strided_map.h"
#include "expr/algebra.h"
#include "expr/trace.h"

namespace tenon::cpu {
namespace {

using expr::Op;
using expr::Traced;

DType widened(DType dtype) {
  return is_half(dtype) ? DType::f32 : dtype;
}

/// The expression with float32 for its 16-bit floats, so that only the result is rounded. There is
/// none if a rounding on the way was asked for, or could turn a comparison or a step.
std::optional<expr::Expr> widened(const expr::Expr& expr) {
  const std::vector<bool> exact = expr::find_exact(expr, /*result_is_exact=*/false);
  std::vector<Traced> results;
  for (const expr::Instruction& instruction : expr.code) {
    const auto& [op, dtype, positions, integer, real] = instruction;
    const bool is_last = results.size() + 1 == expr.code.size();
    const bool rounds = is_half(dtype) && expr::arity(op) > 0 && !is_last;
    if (rounds && (op == Op::cast || exact[results.size()])) return std::nullopt;

    std::vector<Traced> operands;
    operands.reserve(positions.size());
    for (int i = 0; i < expr::arity(op); ++i) operands.push_back(results[positions[i]]);
    if (op == Op::input) {
      results.push_back(Traced::input(static_cast<int>(integer), widened(dtype)));
    } else if (op == Op::constant || op == Op::cast) {
      const Traced value = op == Op::cast ? operands[0] : expr::call({{instruction}}, {});
      results.push_back(cast(value, widened(dtype)));
    } else {
      results.push_back(Traced::apply(op, operands));
    }
  }
  return expr::finish(results.back());
}

std::optional<DenseMap> dense_map_for(const expr::Expr& expr, std::vector<Encoding> inputs,
                                      int64_t elements) {
  const DType first = inputs[0].dtype;
  const auto bits = static_cast<int64_t>(8 * size_of(first));
  if (const auto wide = widened(expr)) {
    if (auto map = map_by_machine(*wide, inputs, {expr.dtype()})) return map;
  }
  // Making a table takes as long as the reference takes on so many elements.
  if (inputs.size() > 1 || bits > 16 || elements < int64_t{1} << bits) return std::nullopt;
  return map_by_table(tabulate(expr, first));
}

}  // namespace

bool plan_narrow_map(Planner& planner, const Node& node, const prim::Map& map) {
  if (node.inputs.empty()) return false;
  const Shape shape = planner.shape(node.outputs[0]);
  std::vector<Encoding> encodings;
  encodings.reserve(node.inputs.size());
  for (const ValueId value : node.inputs) encodings.push_back({planner.graph().type(value).dtype});
  std::optional<DenseMap> dense =
      dense_map_for(map.expr, std::move(encodings), element_count(shape));
  if (!dense) return false;

  Step step{.kernel = "map"};
  for (const ValueId value : node.inputs)
    step.reads.push_back(broadcast(planner.input(value), shape));
  step.writes = {planner.output(node.outputs[0], Layout::any)};
  std::vector<View> views = step.reads;
  views.push_back(step.writes[0]);
  StridedMap strided(std::move(*dense), views);

  constexpr int64_t kGrain = 256;
  step.tasks = planner.machine().tasks_for(divide_up(strided.size(), kGrain), strided.cycles());
  step.run = [strided = std::move(strided), views, tasks = step.tasks](int64_t task,
                                                                       const Frame& frame) {
    std::array<const void*, kMaxInputs> inputs{};
    for (size_t i = 0; i + 1 < views.size(); ++i) inputs[i] = frame.at<const std::byte>(views[i]);
    strided.run(inputs.data(), frame.at<std::byte>(views.back()),
                part_of(strided.size(), tasks, task, kGrain));
  };
  planner.emit(std::move(step));
  return true;
}

}  // namespace tenon::cpu
