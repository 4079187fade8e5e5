#pragma once

#include "ops/context.h"

/// The operators that ONNX Runtime's optimisers write into models.
namespace tenon::ops {

inline constexpr std::string_view kMicrosoft = "com.microsoft";

/// `x` plus input `index`, if the node has that.
inline Array plus_input(const Context& node, Array x, int index) {
  return node.has_input(index) ? node.call("Add", {x, node.input(index)}) : x;
}

}  // namespace tenon::ops
