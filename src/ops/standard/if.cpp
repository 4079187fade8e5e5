#include "ops/registry.h"

namespace tenon::ops {
namespace {

Subgraph branch_of(const Context& node, std::string_view name) {
  Subgraph body = node.subgraph(name);
  if (!body->inputs.empty()) invalid("'{}' must have no inputs", name);
  if (std::ssize(body->outputs) != node.output_count()) {
    invalid("it has {} outputs, but '{}' has {}", node.output_count(), name, body->outputs.size());
  }
  return body;
}

/// The type that covers both. Dimensions that may differ become new symbols.
Type either(const Type& a, const Type& b, std::vector<Symbol>& symbols) {
  if (a.dtype != b.dtype) invalid("its branches give {} and {}", to_string(a), to_string(b));
  if (a.rank() != b.rank()) {
    unsupported("its branches give {} and {}, but Tenon needs ranks that are known at load",
                to_string(a), to_string(b));
  }
  Type type{a.dtype, a.shape};
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a.shape[axis] != b.shape[axis]) {
      type.shape[axis] = Dim(symbols.emplace_back(Symbol::fresh("branch")));
    }
  }
  return type;
}

Arrays lower_if(const Context& node) {
  const Array condition = as_scalar(node.input(0), "cond");
  if (condition.dtype() != DType::boolean) {
    invalid("the condition must be bool, not {}", name_of(condition.dtype()));
  }
  const Subgraph then_body = branch_of(node, "then_branch");
  const Subgraph else_body = branch_of(node, "else_branch");
  if (const std::optional<Tensor> known = condition.constant()) {
    return node.lower_inline(known->values<const bool>().front() ? *then_body : *else_body);
  }

  Branches branches = node.lower_branches({then_body, else_body});
  prim::If primitive{std::make_shared<const Graph>(std::move(branches.graphs[0])),
                     std::make_shared<const Graph>(std::move(branches.graphs[1]))};
  for (int index = 0; index < node.output_count(); ++index) {
    const auto type_in = [&](const Graph& graph) { return graph.type(graph.outputs[index].value); };
    primitive.results.push_back(either(type_in(*primitive.then_branch),
                                       type_in(*primitive.else_branch), primitive.symbols));
  }
  branches.captures.insert(branches.captures.begin(), condition);
  return emit_all(std::move(primitive), branches.captures);
}

TENON_OPERATOR(kOnnx, "If", 1, lower_if);

}  // namespace
}  // namespace tenon::ops
