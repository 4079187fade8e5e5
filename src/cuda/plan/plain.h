#pragma once

#include "cuda/plan/planner.h"

namespace tenon::cuda {

/// The sink, which first adds a vector along its columns to the kernel's value, as `dtype`.
Sink with_bias(const Sink& sink, const View& bias, DType dtype);

/// The sink of the current node, a `Conv` or a `MatMul`, which first adds its bias.
Sink biased_sink(Planner& planner, const Node& node);

/// A matrix product with a thread for each result. The operands have the type to compute in, and
/// the rank of the output, to whose batch dimensions they broadcast.
void emit_plain_product(Planner& planner, const Pointwise& left, const Pointwise& right,
                        const Sink& sink);

}  // namespace tenon::cuda
