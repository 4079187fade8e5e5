#pragma once

#include <functional>
#include <span>
#include <vector>

#include "layout/view.h"

namespace tenon {

/// A piece of memory that views point into.
struct Buffer {
  enum class Kind : uint8_t { temporary, input, output, constant };

  Kind kind = Kind::temporary;
  int64_t bytes = 0;
  /// A temporary's offset in the arena, or the number of an input or output.
  int64_t position = 0;
  Tensor constant;
};

/// Gives each of `temporaries` an offset, a multiple of `alignment`, so that no two that `clash`
/// overlap. Returns the arena's size.
int64_t place_in_arena(std::span<Buffer> buffers, std::vector<BufferId> temporaries,
                       int64_t alignment, const std::function<bool(BufferId, BufferId)>& clash);

}  // namespace tenon
