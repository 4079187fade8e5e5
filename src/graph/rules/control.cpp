// Shapes as data, data as shapes, and control flow.

#include <algorithm>
#include <functional>

#include "base/fail.h"
#include "base/shape.h"
#include "graph/graph.h"
#include "graph/rules/rules.h"

namespace tenon::rules {
namespace {

bool may_be_equal(const Type& a, const Type& b) {
  return a.dtype == b.dtype && std::ranges::equal(a.shape, b.shape, std::not_fn(differ));
}

/// `name` is such as "the body".
void check_ports(std::string_view name, const Graph* graph, Inputs given,
                 const std::vector<Type>& results) {
  if (graph == nullptr) invalid("{} is missing", name);
  if (graph->inputs.size() != given.size() || graph->outputs.size() != results.size()) {
    invalid("{} has {} inputs and {} outputs, not {} and {}", name, graph->inputs.size(),
            graph->outputs.size(), given.size(), results.size());
  }
  for (size_t i = 0; i < given.size(); ++i) {
    const Type& type = graph->type(graph->inputs[i].value);
    if (!may_be_equal(type, *given[i])) {
      invalid("input {} of {} is {} but is given {}", i, name, to_string(type),
              to_string(*given[i]));
    }
  }
  for (size_t i = 0; i < results.size(); ++i) {
    const Type& type = graph->type(graph->outputs[i].value);
    if (!may_be_equal(type, results[i])) {
      invalid("output {} of {} is {}, not {}", i, name, to_string(type), to_string(results[i]));
    }
  }
}

}  // namespace

Type rule(const prim::Sizes& sizes, Inputs inputs) {
  check_count(inputs, 0, 0);
  if (element_count(sizes.shape) != std::ssize(sizes.values)) {
    invalid("the shape {} does not hold {} sizes", sizes.shape, sizes.values.size());
  }
  return {DType::i64, to_dims(sizes.shape)};
}

Type rule(const prim::Iota& iota, Inputs inputs) {
  check_count(inputs, 0, 0);
  return {DType::i64, {iota.count}};
}

std::vector<Type> rule(const prim::Bind& bind, Inputs inputs) {
  check_count(inputs, 1, 1);
  check_dtype(*inputs[0], DType::i64, "the sizes");
  if (differ(product(inputs[0]->shape), std::ssize(bind.symbols))) {
    invalid("a tensor of shape {} cannot give {} sizes", inputs[0]->shape, bind.symbols.size());
  }
  return {};
}

Type rule(const prim::Assume& assume, Inputs inputs) {
  check_count(inputs, 1, 1);
  if (assume.condition == 0) throw UnsupportedError(assume.otherwise);
  return *inputs[0];
}

Type rule(const prim::Seed& /*seed*/, Inputs inputs) {
  check_count(inputs, 0, 0);
  return {DType::i64};
}

std::vector<Type> rule(const prim::If& branches, Inputs inputs) {
  if (inputs.empty()) invalid("the condition is missing");
  check_dtype(*inputs[0], DType::boolean, "the condition");
  check_one_element(*inputs[0], "the condition");
  check_ports("the then branch", branches.then_branch.get(), inputs.subspan(1), branches.results);
  check_ports("the else branch", branches.else_branch.get(), inputs.subspan(1), branches.results);
  return branches.results;
}

std::vector<Type> rule(const prim::Loop& loop, Inputs inputs) {
  if (loop.carried < 0 ||
      loop.carried > std::min(std::ssize(inputs) - 2, std::ssize(loop.results))) {
    invalid("{} inputs and {} results cannot carry {} values", inputs.size(), loop.results.size(),
            loop.carried);
  }
  check_dtype(*inputs[0], DType::i64, "the most turns");
  check_rank(*inputs[0], 0, "the most turns");
  check_dtype(*inputs[1], DType::boolean, "the condition");
  check_rank(*inputs[1], 0, "the condition");

  std::vector<const Type*> taken(inputs.begin(), inputs.end());
  taken.erase(taken.begin() + 1);
  std::vector<Type> given{*inputs[1]};
  for (int i = 0; i < std::ssize(loop.results); ++i) {
    Dims& shape = given.emplace_back(loop.results[i]).shape;
    if (i < loop.carried) {
      // A size that the loop binds may be any other after a turn.
      for (Dim& dim : shape) {
        const std::optional<Symbol> symbol = dim.symbol();
        if (symbol && std::ranges::contains(loop.symbols, symbol->id, &Symbol::id))
          dim = Dim(Symbol::fresh(symbol->name));
      }
      continue;
    }
    if (shape.empty()) invalid("result {} has no axis for the turns", i);
    shape.erase(shape.begin());
  }
  check_ports("the body", loop.body.get(), taken, given);
  for (int i = 0; i < loop.carried; ++i) {
    if (loop.body->type(loop.body->inputs[1 + i].value) != loop.results[i]) {
      invalid("carried value {} has another type in the body than {}", i,
              to_string(loop.results[i]));
    }
  }
  return loop.results;
}

}  // namespace tenon::rules
