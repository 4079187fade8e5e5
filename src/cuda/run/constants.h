#pragma once

#include <map>
#include <optional>
#include <shared_mutex>
#include <vector>

#include "cuda/driver/resources.h"
#include "layout/buffer.h"

namespace tenon::cuda {

/// One engine's constants on the GPU. Each is copied once, and lasts while a plan uses it. Any
/// thread may call it.
class Constants {
 public:
  struct Copy {
    /// Kept, since its address could otherwise come to mean other weights.
    Tensor source;
    std::shared_ptr<const Memory> block;
    std::byte* data = nullptr;
  };

  /// By buffer; null for all but the `wanted` constants. Those that are new share one allocation,
  /// and have arrived on return.
  std::vector<std::shared_ptr<const Copy>> upload(const Gpu& gpu, std::span<const Buffer> buffers,
                                                  std::span<const BufferId> wanted);

 private:
  using Key = std::pair<const void*, size_t>;

  /// As `upload`, if none is new.
  std::optional<std::vector<std::shared_ptr<const Copy>>> find(std::span<const Buffer> buffers,
                                                               std::span<const BufferId> wanted);

  std::shared_mutex mutex_;
  std::map<Key, std::weak_ptr<Copy>> copies_;
  size_t size_after_sweep_ = 0;
  Owned<api::Stream> stream_;
};

}  // namespace tenon::cuda
