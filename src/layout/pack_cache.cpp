#include "layout/pack_cache.h"

namespace tenon {

Pack PackCache::find(const Tensor& source, std::string_view format, Shape parameters,
                     const std::function<Tensor()>& make) {
  const std::tuple<const void*, const Shape&, std::string_view, const Shape&> key(
      source.data(), source.shape(), format, parameters);
  {
    // Threads that plan side by side mostly find their packs, and should not queue for them.
    const std::shared_lock lock(mutex_);
    const auto found = packs_.find(key);
    if (found != packs_.end() && !found->second.is_intact) {
      if (const auto pack = found->second.pack.lock()) return {pack, &pack->contents};
    }
  }

  const std::scoped_lock lock(mutex_);
  if (packs_.size() > 2 * size_after_sweep_) {
    std::erase_if(packs_, [](const auto& entry) { return entry.second.pack.expired(); });
    size_after_sweep_ = packs_.size();
  }
  auto found = packs_.find(key);
  if (found == packs_.end()) {
    found =
        packs_.try_emplace({source.data(), source.shape(), std::string(format), parameters}).first;
  }
  Entry& entry = found->second;
  std::shared_ptr<const PackedWeights> pack = entry.get();
  if (!pack) {
    pack = std::make_shared<const PackedWeights>(
        PackedWeights{source, std::string(format), std::move(parameters), make()});
    entry.pack = pack;
  }
  return {pack, &pack->contents};
}

std::vector<PackedWeights> PackCache::all() {
  const std::scoped_lock lock(mutex_);
  std::vector<PackedWeights> packs;
  for (auto& [key, entry] : packs_) {
    if (const auto pack = entry.get()) packs.push_back(*pack);
  }
  return packs;
}

void PackCache::offer(PackedWeights pack, std::function<bool()> is_intact) {
  const auto offered = std::make_shared<const PackedWeights>(std::move(pack));
  const Tensor& source = offered->source;
  const std::scoped_lock lock(mutex_);
  packs_[{source.data(), source.shape(), offered->format, offered->parameters}] = {
      offered, offered, std::move(is_intact)};
}

std::shared_ptr<const PackedWeights> PackCache::Entry::get() {
  if (is_intact && !is_intact()) offered.reset();
  is_intact = nullptr;
  return pack.lock();
}

}  // namespace tenon
