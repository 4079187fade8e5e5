#pragma once

#include <limits>

#include "ops/context.h"

/// What the operators of attention share.
namespace tenon::ops {

inline constexpr double kMasked = -std::numeric_limits<double>::infinity();

/// From [batch, length, heads * size] to [batch, heads, length, size], and back.
Array split_heads(Array x, int64_t heads);
Array merge_heads(Array x);
/// Gives each of `heads` query heads the head of `x` that its group shares.
Array repeat_heads(Array x, const Dim& heads);
/// The attribute "scale", or else what suits heads of this size.
float scale_of(const Context& node, const Dim& head_size);

}  // namespace tenon::ops
