#include "onnx/export/operators.h"

namespace tenon::exporter {

Results write(const prim::Loop& loop, Scope& scope) {
  const Graph& graph = *loop.body;
  const auto declared = [&](Type type) {
    Name name = scope.out().document().fresh_name("carried");
    scope.declare(name, std::move(type));
    return name;
  };
  Names operands = scope.inputs();
  Names parameters(operands.begin() + 1, operands.end());
  for (int i = 0; i <= loop.carried; ++i)
    parameters[i] = declared(graph.type(graph.inputs[i].value));

  // The captures are read by name. ONNX's body also takes the condition.
  ops::Body body = scope.subgraph(graph, parameters);
  body.inputs.assign(parameters.begin(), parameters.begin() + 1 + loop.carried);
  body.inputs.insert(body.inputs.begin() + 1, declared({DType::boolean}));
  for (size_t i = 0; i < body.outputs.size(); ++i) {
    scope.declare(body.outputs[i], graph.type(graph.outputs[i].value));
  }
  operands.resize(2 + loop.carried);
  const Attributes attributes{{"body", std::make_shared<const ops::Body>(std::move(body))}};
  Results results;
  for (Name& name : scope.out().emit_all({"", "Loop"}, operands, attributes, loop.results.size())) {
    results.push_back({std::move(name)});
  }
  return results;
}

}  // namespace tenon::exporter
