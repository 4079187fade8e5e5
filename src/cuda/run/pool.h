#pragma once

#include <mutex>
#include <vector>

#include "cuda/driver/resources.h"

namespace tenon::cuda {

/// Recycles tensors' memory on the GPU in the order of streams: a block is used again, without any
/// waiting, only on the stream that it was given out for. Unlike the driver's pool, it needs no
/// stream to free a block, so a tensor may outlive its stream as well as its engine.
class Pool : public std::enable_shared_from_this<Pool> {
 public:
  explicit Pool(const Gpu& gpu) : gpu_(gpu) {}

  /// `stream` is the driver's id of one. The result may be dropped on any thread.
  std::shared_ptr<std::byte> allocate(size_t bytes, uint64_t stream);
  /// From the driver. If that has too little, the pool gives back what it has spare and asks again.
  Memory allocate_anew(size_t bytes);

 private:
  struct Block {
    Memory memory;
    uint64_t stream = 0;
  };

  void take_back(Block block);

  const Gpu& gpu_;
  std::mutex mutex_;
  /// The longest unused comes first.
  std::vector<Block> spare_;
  size_t spare_bytes_ = 0;
  size_t used_bytes_ = 0;
  size_t most_used_bytes_ = 0;
};

/// `bytes` or more, so that changing sizes seldom need a new block: a power of two up to 4 MiB, and
/// beyond that at most a quarter more.
size_t size_class(size_t bytes);

}  // namespace tenon::cuda
