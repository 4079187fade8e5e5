#pragma once

#include <span>

#include "cpu/plan/step.h"
#include "layout/buffer.h"

namespace tenon::cpu {

/// Gives each temporary its offset, and returns the arena's size. Temporaries share memory if their
/// lives do not overlap, or if a step may write one over the other.
int64_t lay_out_arena(std::span<Buffer> buffers, std::span<const Step> steps);

}  // namespace tenon::cpu
