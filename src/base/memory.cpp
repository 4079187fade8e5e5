#include "base/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <limits>
#include <mutex>

#include "base/arithmetic.h"
#include "base/fail.h"

namespace tenon {
namespace {

/// Large blocks that were freed lately. Every run allocates its outputs, and glibc would map and
/// fault a large block anew. Nobody waits for the lock: a caller who finds it taken, perhaps by a
/// thread that a fork left behind, goes to the system instead.
class RecentBlocks {
 public:
  struct Block {
    std::byte* data = nullptr;
    size_t bytes = 0;
  };

  /// The newest block that fits with at most a third to spare, or none.
  Block take(size_t bytes) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return {};
    for (size_t i = count_; i-- > 0;) {
      if (blocks_[i].bytes >= bytes && blocks_[i].bytes <= bytes + bytes / 2) return remove(i);
    }
    return {};
  }

  void give(std::byte* data, size_t bytes) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || bytes > kCapacity) {
      std::free(data);
      return;
    }
    while (bytes_ + bytes > kCapacity || count_ == blocks_.size()) std::free(remove(0).data);
    blocks_[count_++] = {data, bytes};
    bytes_ += bytes;
  }

 private:
  // Enough for the outputs of a segmentation model, and little beside its weights.
  static constexpr size_t kCapacity = size_t{64} << 20;

  Block remove(size_t position) {
    const Block block = blocks_[position];
    std::shift_left(blocks_.data() + position, blocks_.data() + count_, 1);
    --count_;
    bytes_ -= block.bytes;
    return block;
  }

  std::mutex mutex_;
  /// The oldest comes first.
  std::array<Block, kCapacity / kHugePage> blocks_;
  size_t count_ = 0;
  size_t bytes_ = 0;
};

RecentBlocks& recent_blocks() {
  // Never destroyed, since a caller's static tensor may be freed after it would be.
  static auto* const blocks = new RecentBlocks;
  return *blocks;
}

std::byte* allocate_aligned(size_t alignment, size_t bytes) {
  void* data = std::aligned_alloc(alignment, bytes);
  if (data == nullptr) out_of_memory(bytes);
  return static_cast<std::byte*>(data);
}

}  // namespace

void out_of_memory(size_t bytes) {
  throw Error(fmt::format("out of memory: {} bytes could not be allocated", bytes));
}

std::shared_ptr<std::byte> allocate(size_t bytes) {
  if (bytes > std::numeric_limits<size_t>::max() / 4) out_of_memory(bytes);
  bytes = round_up(std::max<int64_t>(bytes, 1), kCacheLine);
  const size_t alignment = bytes < kHugePage ? kCacheLine : kHugePage;
  const size_t padded = round_up(bytes, alignment);
  constexpr size_t kLeastRecycled = size_t{256} << 10;
  if (bytes < kLeastRecycled) {
    return {allocate_aligned(alignment, padded), [](std::byte* block) { std::free(block); }};
  }

  RecentBlocks::Block block = recent_blocks().take(padded);
  if (block.data == nullptr) {
    block = {allocate_aligned(alignment, padded), padded};
    // A huge page that would be mostly unused takes longer to clear than it saves. This is only
    // advice: small pages serve where it fails.
    if (bytes >= kHugePage)
      madvise(block.data, (bytes + kHugePage / 2) / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
  return {block.data,
          [bytes = block.bytes](std::byte* data) { recent_blocks().give(data, bytes); }};
}

}  // namespace tenon
