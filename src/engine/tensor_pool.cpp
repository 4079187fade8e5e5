#include "engine/tensor_pool.h"

#include "base/memory.h"
#include "base/shape.h"

namespace tenon::engine {
namespace {

// The C library keeps smaller blocks mapped by itself.
constexpr size_t kSmallestBlock = size_t{64} << 10;
// What an idle engine may hold on to.
constexpr size_t kMostIdleBytes = size_t{256} << 20;
constexpr size_t kMostIdleBlocks = 32;

}  // namespace

struct TensorPool::Loan {
  Loan(std::weak_ptr<TensorPool> lender, Block lent)
      : pool(std::move(lender)), block(std::move(lent)) {}
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() {
    if (const auto lender = pool.lock()) lender->give_back(std::move(block));
  }

  std::weak_ptr<TensorPool> pool;
  Block block;
};

TensorPool::TensorPool() {
  // So that `give_back`, which a destructor calls, never allocates.
  idle_.reserve(kMostIdleBlocks + 1);
}

Tensor TensorPool::make(DType dtype, const Shape& shape) {
  const auto count = static_cast<size_t>(element_count(shape));
  const size_t width = size_of(dtype);
  if (count < kSmallestBlock / width || count > kMostIdleBytes / width) return {dtype, shape};
  auto loan = std::make_shared<Loan>(weak_from_this(), take(count * width));
  void* data = loan->block.memory.get();
  return {dtype, shape, data, std::move(loan)};
}

TensorPool::Block TensorPool::take(size_t bytes) {
  {
    const std::scoped_lock lock(mutex_);
    // The newest is the likeliest to be in cache. The caller may keep the tensor for long, so it
    // gets at most a quarter more than it asked for.
    for (auto block = idle_.end(); block != idle_.begin();) {
      --block;
      if (block->bytes < bytes || block->bytes > bytes + bytes / 4) continue;
      Block taken = std::move(*block);
      idle_.erase(block);
      idle_bytes_ -= taken.bytes;
      return taken;
    }
  }
  return {allocate(bytes), bytes};
}

void TensorPool::give_back(Block block) {
  const std::scoped_lock lock(mutex_);
  idle_bytes_ += block.bytes;
  idle_.push_back(std::move(block));
  while (idle_bytes_ > kMostIdleBytes || idle_.size() > kMostIdleBlocks) {
    idle_bytes_ -= idle_.front().bytes;
    idle_.erase(idle_.begin());
  }
}

}  // namespace tenon::engine
