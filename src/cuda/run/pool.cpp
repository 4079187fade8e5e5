#include "cuda/run/pool.h"

#include <algorithm>
#include <bit>

#include "base/arithmetic.h"

namespace tenon::cuda {
namespace {

// Spare blocks may take this much, or twice the most that was ever in use.
constexpr size_t kSpareBytes = size_t{64} << 20;
constexpr size_t kSpareBlocks = 256;

}  // namespace

size_t size_class(size_t bytes) {
  constexpr size_t kLeast = 512;
  // The driver takes as long over a small block as a small model's run.
  constexpr size_t kMostDoubled = size_t{4} << 20;
  if (bytes <= kMostDoubled) return std::bit_ceil(std::max(bytes, kLeast));
  return round_up(bytes, std::bit_floor(bytes) / 4);
}

std::shared_ptr<std::byte> Pool::allocate(size_t bytes, uint64_t stream) {
  if (bytes == 0) return nullptr;
  bytes = size_class(bytes);
  Block block{.stream = stream};

  // The lowest address, so that a repeated run gets the same blocks and its graph needs no patch.
  std::unique_lock lock(mutex_);
  auto best = spare_.end();
  for (auto spare = spare_.begin(); spare != spare_.end(); ++spare) {
    if (spare->memory.size() != bytes || spare->stream != stream) continue;
    if (best == spare_.end() || spare->memory.data() < best->memory.data()) best = spare;
  }
  if (best != spare_.end()) {
    block = std::move(*best);
    spare_.erase(best);
    spare_bytes_ -= bytes;
  } else {
    lock.unlock();
    block.memory = allocate_anew(bytes);
    lock.lock();
  }
  used_bytes_ += bytes;
  most_used_bytes_ = std::max(most_used_bytes_, used_bytes_);
  lock.unlock();

  std::byte* data = block.memory.data();
  return {data, [block = std::move(block), home = weak_from_this()](std::byte* /*data*/) mutable {
            if (const auto pool = home.lock()) pool->take_back(std::move(block));
          }};
}

Memory Pool::allocate_anew(size_t bytes) {
  try {
    return Memory::on_device(gpu_, bytes);
  } catch (const Error&) {
    const std::scoped_lock lock(mutex_);
    spare_.clear();
    spare_bytes_ = 0;
  }
  return Memory::on_device(gpu_, bytes);
}

void Pool::take_back(Block block) {
  const std::scoped_lock lock(mutex_);
  used_bytes_ -= block.memory.size();
  spare_bytes_ += block.memory.size();
  spare_.push_back(std::move(block));
  while (spare_.size() > kSpareBlocks ||
         spare_bytes_ > std::max(kSpareBytes, 2 * most_used_bytes_)) {
    spare_bytes_ -= spare_.front().memory.size();
    spare_.erase(spare_.begin());
  }
}

}  // namespace tenon::cuda
