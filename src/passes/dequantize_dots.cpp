#include <algorithm>

#include "graph/rewriter.h"
#include "passes/queries.h"
#include "passes/rewrites.h"

namespace tenon::passes {
namespace {

using expr::Op;

/// Whether the model has this integer dot as a layer on floats. Then only `Map`s read its sums, to
/// cast them.
bool was_on_floats(const Graph& graph, const Node& node) {
  const auto is_float_layer = [](const Origin& origin) {
    return origin.op_type == "Conv" || origin.op_type == "Gemm" || origin.op_type == "MatMul";
  };
  return is_dot(node) && size_of(graph.type(node.inputs[0]).dtype) == 1 &&
         std::ranges::any_of(node.origins, is_float_layer);
}

ValueId centered(Builder& builder, ValueId value) {
  const Type type = builder.type(value);
  const Quantization quantization = type.quantization.value_or(Quantization{{1}, {0}});
  Shape shape(type.rank(), 1);
  if (quantization.axis) shape[*quantization.axis] = std::ssize(quantization.zero_points);
  return builder.map({value, builder.constant(Tensor::from(shape, quantization.zero_points))},
                     [](auto x) { return cast(x[0], DType::f32) - cast(x[1], DType::f32); });
}

}  // namespace

Graph dequantize_dots(const Graph& graph) {
  Rewriter rewriter(graph);
  Builder& builder = rewriter.builder();
  for (const Node& node : graph.nodes) {
    rewriter.begin(node);
    std::vector<ValueId> inputs = rewriter.translate(node.inputs);
    Primitive primitive = node.primitive;
    if (was_on_floats(graph, node)) {
      for (ValueId& input : inputs) input = centered(builder, input);
    } else if (auto* map = std::get_if<prim::Map>(&primitive)) {
      for (expr::Instruction& instruction : map->expr.code) {
        if (instruction.op == Op::input)
          instruction.dtype = builder.dtype(inputs[instruction.integer]);
      }
    }
    rewriter.replace(node, std::move(primitive), std::move(inputs));
  }
  return std::move(rewriter).finish();
}

}  // namespace tenon::passes
