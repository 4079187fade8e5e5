#pragma once

#include <string>
#include <string_view>

#include "graph/type.h"

// Types and simple attributes, as MLIR spells them.

namespace tenon::mlir {

/// "tensor<?x3xf32>"
std::string type_text(const Type& type);
std::string string_literal(std::string_view text);
/// Without a type after it. It reads back to the same bits.
std::string float_literal(float value);
/// With its type. Unless `whole`, the elements of all but a small tensor are elided.
std::string tensor_literal(const Tensor& tensor, bool whole);

}  // namespace tenon::mlir
