#include "cpu/plan/mixed/tails.h"

#include <algorithm>

#include "expr/trace.h"

namespace tenon::cpu {

std::optional<Epilogue> as_conversion(Planner& planner, const Node& map, ValueId block,
                                      bool as_floats) {
  const Graph& graph = planner.graph();
  const auto is_float32 = [&](ValueId value) { return graph.type(value).dtype == DType::f32; };
  if (std::ranges::all_of(map.inputs, is_float32) && is_float32(map.outputs[0]))
    return std::nullopt;
  std::optional<MixedProgram> program =
      compile_mixed(graph, map, as_floats ? std::optional(block) : std::nullopt);
  if (!program || std::ranges::count(map.inputs, block) != 1) return std::nullopt;
  const auto position = static_cast<int>(std::ranges::find(map.inputs, block) - map.inputs.begin());
  return Epilogue(std::move(*program), position, planner.operands(map, block));
}

std::optional<Planner::Tail> absorb_conversion(Planner& planner, bool as_floats) {
  const Node* map = planner.fusable_map();
  if (map == nullptr) return std::nullopt;
  std::optional<Epilogue> epilogue =
      as_conversion(planner, *map, planner.current().outputs[0], as_floats);
  if (!epilogue) return std::nullopt;
  planner.absorb_follower();
  return Planner::Tail{map->outputs[0], std::move(*epilogue)};
}

Epilogue centering(Encoding encoding) {
  const expr::Traced x = expr::Traced::input(0, encoding.dtype);
  const MixedInput input{encoding.dtype};
  return {
      compile_mixed(finish(cast(x, DType::f32) - encoding.zero_point), {&input, 1}).value(), 0, {}};
}

}  // namespace tenon::cpu
