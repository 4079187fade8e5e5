#pragma once

#include "cuda/plan/pointwise.h"
#include "expr/trace.h"

// Pointwise functions made of others, so that a kernel needs no code for types, zero points or
// biases.

namespace tenon::cuda {

/// `function` of the results of `parts`, whose views all have one shape.
Pointwise combined(const std::vector<Pointwise>& parts,
                   const std::function<expr::Traced(std::span<const expr::Traced>)>& function);

Pointwise converted(const Pointwise& function, DType dtype);

/// The function without dead instructions, and without the operands that only those read.
Pointwise pruned(const Pointwise& function);

/// The sink with `value`, converted as needed, in place of the kernel's own value.
Sink fed_by(const Sink& sink, const Pointwise& value);

/// The sink for a kernel that computes in `real` and whose result has this type. An integer is
/// rounded to the nearest.
Sink rounding_to(const Sink& sink, DType dtype, DType real = DType::f64);

/// A sink that only stores.
Sink storing(const View& output);

/// The type in which the floats of this type, or averages of its integers, are computed.
DType real_for(DType dtype);

}  // namespace tenon::cuda
