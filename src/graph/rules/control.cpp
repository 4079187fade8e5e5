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

void check_branch(std::string_view name, const Graph* branch, Inputs captures,
                  const std::vector<Type>& results) {
  if (branch == nullptr) invalid("the {} branch is missing", name);
  if (branch->inputs.size() != captures.size() || branch->outputs.size() != results.size()) {
    invalid("the {} branch has {} inputs and {} outputs, not {} and {}", name,
            branch->inputs.size(), branch->outputs.size(), captures.size(), results.size());
  }
  for (size_t i = 0; i < captures.size(); ++i) {
    const Type& type = branch->type(branch->inputs[i].value);
    if (!may_be_equal(type, *captures[i])) {
      invalid("input {} of the {} branch is {} but is given {}", i, name, to_string(type),
              to_string(*captures[i]));
    }
  }
  for (size_t i = 0; i < results.size(); ++i) {
    const Type& type = branch->type(branch->outputs[i].value);
    if (!may_be_equal(type, results[i])) {
      invalid("output {} of the {} branch is {}, not {}", i, name, to_string(type),
              to_string(results[i]));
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

std::vector<Type> rule(const prim::If& branches, Inputs inputs) {
  if (inputs.empty()) invalid("the condition is missing");
  check_dtype(*inputs[0], DType::boolean, "the condition");
  check_one_element(*inputs[0], "the condition");
  check_branch("then", branches.then_branch.get(), inputs.subspan(1), branches.results);
  check_branch("else", branches.else_branch.get(), inputs.subspan(1), branches.results);
  return branches.results;
}

}  // namespace tenon::rules
