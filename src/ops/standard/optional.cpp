#include "ops/registry.h"

namespace tenon::ops {
namespace {

bool has_element(const Context& node) {
  return node.has_input(0) && !std::holds_alternative<Nothing>(node.object(0));
}

TENON_OPERATOR(kOnnx, "Optional", 15,
               [](const Context& node) { return node.has_input(0) ? node.object(0) : Nothing{}; });
TENON_OPERATOR(kOnnx, "OptionalHasElement", 15, [](const Context& node) {
  return scalar(node.builder(), DType::boolean, has_element(node) ? 1 : 0);
});
TENON_OPERATOR(kOnnx, "OptionalGetElement", 15, [](const Context& node) {
  if (!has_element(node)) invalid("the optional is empty");
  return node.object(0);
});

}  // namespace
}  // namespace tenon::ops
