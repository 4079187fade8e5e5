#pragma once

#include "mlir/syntax.h"

namespace tenon::mlir {

/// Parses a module with MLIR's parser, which is opened on first use, so that Tenon needs no LLVM.
syntax::Operation parse(std::string_view source);

}  // namespace tenon::mlir
