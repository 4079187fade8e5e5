#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "cpu/kernels/elements.h"
#include "expr/table.h"

namespace tenon::cpu {

/// A pointwise function on dense arrays of any types. Any thread may run it.
struct DenseMap {
  std::function<void(const void* const* inputs, Results out)> run;
  /// Roughly what it costs per element.
  double cycles = 0;
};

/// Looks one input up in a table that has an entry for each of its values.
DenseMap map_by_table(Tensor table);

/// One input of float16, bfloat16 or int16, to the same type.
DenseMap map_by_ramp(Ramp ramp, DType dtype);

/// One input of int16, to the same type. There is none where a table is faster.
std::optional<DenseMap> map_by_spline(const Spline& spline);

/// Decodes the inputs a block at a time, runs a float32 expression on the accumulator machine and
/// encodes the result. There is none if the machine cannot run the expression.
std::optional<DenseMap> map_by_machine(const expr::Expr& expr, std::vector<Encoding> inputs,
                                       Encoding output);

/// Runs any expression, slowly. It allocates.
DenseMap map_by_evaluator(expr::Expr expr, size_t inputs);

}  // namespace tenon::cpu
