#include "base/memory.h"

#include <malloc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <limits>
#include <mutex>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/memory_limit.h"
#include "base/pages.h"
#include "base/recycling.h"

namespace tenon {
namespace {

/// Large blocks that were freed lately. Every run allocates its outputs, and glibc would map and
/// fault a large block anew. Nobody waits for the lock: a caller who finds it taken, perhaps by a
/// thread that a fork left behind, goes to the system instead.
class RecentBlocks {
 public:
  /// The newest block that fits with at most a third to spare; or else the newest of at least half
  /// the size, which grows for less than a new one costs; or else an empty one.
  Pages take(size_t bytes) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return {};
    for (const auto& [least, most] : {std::pair(bytes, bytes + bytes / 2), {bytes / 2, bytes}}) {
      for (size_t i = count_; i-- > 0;) {
        if (blocks_[i].size() >= least && blocks_[i].size() <= most) return remove(i);
      }
    }
    return {};
  }

  void give(Pages block) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || block.size() > kCapacity) return;
    while (bytes_ + block.size() > kCapacity || count_ == blocks_.size()) remove(0);
    bytes_ += block.size();
    blocks_[count_++] = std::move(block);
  }

  void clear() {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    while (lock && count_ > 0) remove(0);
  }

 private:
  // Enough for the outputs of a segmentation model, and little beside its weights.
  static constexpr size_t kCapacity = size_t{64} << 20;

  Pages remove(size_t position) {
    Pages block = std::move(blocks_[position]);
    std::shift_left(blocks_.data() + position, blocks_.data() + count_, 1);
    --count_;
    bytes_ -= block.size();
    return block;
  }

  std::mutex mutex_;
  /// The oldest comes first.
  std::array<Pages, kCapacity / kHugePage> blocks_;
  size_t count_ = 0;
  size_t bytes_ = 0;
};

RecentBlocks& recent_blocks() {
  // Never destroyed, since a caller's static tensor may be freed after it would be.
  static auto* const blocks = new RecentBlocks;
  return *blocks;
}

std::shared_ptr<std::byte> small_block(size_t bytes) {
  bytes = round_up(std::max<int64_t>(bytes, 1), kCacheLine);
  claim_memory(bytes);
  const auto release = [bytes](std::byte* block) {
    std::free(block);
    unclaim_memory(bytes);
  };
  std::shared_ptr<std::byte> block(static_cast<std::byte*>(std::aligned_alloc(kCacheLine, bytes)),
                                   release);
  if (!block) out_of_memory(bytes);
  return block;
}

Pages large_block(size_t bytes) {
  Pages block = recent_blocks().take(bytes);
  if (block.size() == 0) {
    // A last huge page that would be mostly unused takes longer to clear than it saves.
    const bool fills_last = bytes >= kHugePage && bytes % kHugePage >= kHugePage / 2;
    block = Pages(fills_last ? round_up(bytes, kHugePage) : bytes);
    if (bytes >= kHugePage) block.want_huge(true);
  } else if (block.size() < bytes) {
    block.grow(bytes);
  }
  return block;
}

}  // namespace

void release_recycled_memory() {
  recent_blocks().clear();
  malloc_trim(0);
}

void out_of_memory(size_t bytes) {
  throw Error(fmt::format("out of memory: {} bytes could not be allocated", bytes));
}

std::shared_ptr<std::byte> allocate(size_t bytes) {
  if (bytes > std::numeric_limits<size_t>::max() / 4) out_of_memory(bytes);
  constexpr size_t kLeastRecycled = size_t{256} << 10;
  if (bytes < kLeastRecycled) return small_block(bytes);
  Pages block = large_block(bytes);
  std::byte* const data = block.data();
  return {data, [block = std::move(block)](std::byte* /*data*/) mutable {
            recent_blocks().give(std::move(block));
          }};
}

}  // namespace tenon
