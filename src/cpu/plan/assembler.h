#pragma once

#include <optional>
#include <vector>

#include "cpu/kernels/program.h"
#include "expr/expr.h"

namespace tenon::cpu {

struct Program {
  std::vector<Command> commands;

  /// Roughly what it costs per vector.
  double cycles() const;
};

/// Translates an expression for the accumulator machine. There is none unless it takes and gives
/// float32, with only float32 and booleans between, and fits the machine's slots.
std::optional<Program> assemble(const expr::Expr& expr, int inputs);

}  // namespace tenon::cpu
