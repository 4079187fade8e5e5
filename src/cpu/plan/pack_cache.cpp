#include "cpu/plan/pack_cache.h"

namespace tenon::cpu {

Pack PackCache::find(const Tensor& source, std::string_view format, Shape parameters,
                     const std::function<Tensor()>& make) {
  const std::scoped_lock lock(mutex_);
  if (packs_.size() > 2 * size_after_sweep_) {
    std::erase_if(packs_, [](const auto& entry) { return entry.second.expired(); });
    size_after_sweep_ = packs_.size();
  }
  auto& entry = packs_[{source.data(), source.shape(), format, std::move(parameters)}];
  if (Pack pack = entry.lock()) return pack;

  // The pack keeps its source, whose address could otherwise come to mean other weights.
  const auto both = std::make_shared<const std::pair<Tensor, Tensor>>(make(), source);
  Pack pack(both, &both->first);
  entry = pack;
  return pack;
}

}  // namespace tenon::cpu
