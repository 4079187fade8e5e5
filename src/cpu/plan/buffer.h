#pragma once

#include <span>

#include "cpu/plan/step.h"

namespace tenon::cpu {

/// A piece of memory that views point into.
struct Buffer {
  enum class Kind : uint8_t { temporary, input, output, constant };

  Kind kind = Kind::temporary;
  int64_t bytes = 0;
  /// A temporary's offset in the arena, or the number of an input or output.
  int64_t position = 0;
  Tensor constant;
};

/// Gives each temporary its offset, and returns the arena's size. Temporaries share memory if their
/// lives do not overlap, or if a step may write one over the other.
int64_t lay_out_arena(std::span<Buffer> buffers, std::span<const Step> steps);

}  // namespace tenon::cpu
