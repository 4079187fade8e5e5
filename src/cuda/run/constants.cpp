#include "cuda/run/constants.h"

#include <mutex>

#include "base/arithmetic.h"

namespace tenon::cuda {
namespace {

int64_t room_for(const Tensor& tensor) {
  constexpr int64_t kAlignment = 256;
  return round_up(tensor.bytes(), kAlignment);
}

}  // namespace

std::optional<std::vector<std::shared_ptr<const Constants::Copy>>> Constants::find(
    std::span<const Buffer> buffers, std::span<const BufferId> wanted) {
  std::vector<std::shared_ptr<const Copy>> result(buffers.size());
  const std::shared_lock lock(mutex_);
  for (const BufferId id : wanted) {
    const auto found = copies_.find({buffers[id].constant.data(), buffers[id].constant.bytes()});
    if (found != copies_.end()) result[id] = found->second.lock();
    if (!result[id]) return std::nullopt;
  }
  return result;
}

std::vector<std::shared_ptr<const Constants::Copy>> Constants::upload(
    const Gpu& gpu, std::span<const Buffer> buffers, std::span<const BufferId> wanted) {
  if (auto copies = find(buffers, wanted)) return std::move(*copies);
  const Gpu::Scope scope(gpu);
  const std::scoped_lock lock(mutex_);
  if (copies_.size() > 2 * size_after_sweep_) {
    std::erase_if(copies_, [](const auto& entry) { return entry.second.expired(); });
    size_after_sweep_ = copies_.size();
  }

  // If this throws, the new copies expire before the lock is given up.
  std::vector<std::shared_ptr<const Copy>> result(buffers.size());
  std::vector<Copy*> missing;
  int64_t bytes = 0;
  for (const BufferId id : wanted) {
    const Tensor& source = buffers[id].constant;
    std::weak_ptr<Copy>& known = copies_[{source.data(), source.bytes()}];
    std::shared_ptr<Copy> copy = known.lock();
    if (!copy) {
      known = copy = std::make_shared<Copy>(source);
      missing.push_back(copy.get());
      bytes += room_for(source);
    }
    result[id] = std::move(copy);
  }
  if (bytes == 0) return result;

  if (!stream_) stream_ = make_stream(gpu);
  const auto block = std::make_shared<const Memory>(Memory::on_device(gpu, bytes));
  std::byte* next = block->data();
  for (Copy* copy : missing) {
    copy->block = block;
    copy->data = next;
    enqueue_copy(copy->source.data(), next, copy->source.bytes(), stream_.get());
    next += room_for(copy->source);
  }
  synchronize(stream_.get());
  return result;
}

}  // namespace tenon::cuda
