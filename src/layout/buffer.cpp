#include "layout/buffer.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace tenon {

int64_t place_in_arena(std::span<Buffer> buffers, std::vector<BufferId> temporaries,
                       int64_t alignment, const std::function<bool(BufferId, BufferId)>& clash) {
  std::ranges::stable_sort(temporaries, std::greater(),
                           [&](BufferId id) { return buffers[id].bytes; });

  // The largest first, each in the lowest gap that is free throughout its life.
  int64_t size = 0;
  std::vector<BufferId> placed;
  const auto position = [&](BufferId id) { return buffers[id].position; };
  for (const BufferId id : temporaries) {
    int64_t offset = 0;
    for (const BufferId other : placed) {
      if (position(other) >= offset + buffers[id].bytes) break;
      if (clash(id, other)) {
        offset = std::max(offset, round_up(position(other) + buffers[other].bytes, alignment));
      }
    }
    buffers[id].position = offset;
    placed.insert(std::ranges::upper_bound(placed, offset, {}, position), id);
    size = std::max(size, offset + buffers[id].bytes);
  }
  return size;
}

}  // namespace tenon
