#pragma once

#include <span>
#include <string>

#include "base/dtype.h"
#include "expr/expr.h"

namespace tenon::cuda {

/// CUDA statements that compute the expression with the functions of kernels/math.cuh, and return
/// it. `inputs` are the texts of its inputs, each of the `Wide` type for its own, as is the result.
/// With `rough`, errors near float16's rounding are allowed.
std::string print_statements(const expr::Expr& expr, std::span<const std::string> inputs,
                             bool rough = false);

/// Whether the instruction casts a rounded float32 to a byte, which the GPU does all at once.
bool rounds_to_byte(const expr::Expr& expr, const expr::Instruction& instruction);

/// About how many instructions the GPU spends on one element.
int instruction_count(const expr::Expr& expr);

/// The name of the type in which kernels compute values of `dtype`.
std::string_view wide_name(DType dtype);

/// A literal with exactly this value, infinities and NaN included.
std::string float_literal(float value);

}  // namespace tenon::cuda
