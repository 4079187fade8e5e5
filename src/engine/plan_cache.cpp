#include "engine/plan_cache.h"

#include <algorithm>

#include "engine/specialize.h"

namespace tenon::engine {
namespace {

std::shared_ptr<const PlannedSegment> make_plan(Backend& backend, const Graph& graph,
                                                const Segment& segment,
                                                std::span<const int64_t> sizes) {
  auto planned = std::make_shared<PlannedSegment>();
  for (size_t i = 0; i < sizes.size(); ++i) planned->bindings[segment.symbols[i]] = sizes[i];
  const Graph fixed = specialize(graph, segment, planned->bindings);
  for (const Port& port : fixed.inputs) {
    planned->input_shapes.push_back(to_shape(fixed.type(port.value).shape));
  }
  for (const Port& port : fixed.outputs) {
    const Type& type = fixed.type(port.value);
    planned->outputs.push_back({type.dtype, to_shape(type.shape)});
  }
  if (!fixed.outputs.empty()) planned->plan = backend.plan(fixed, Occasion::only);
  return planned;
}

}  // namespace

bool PlanCache::Key::operator<(const Key& other) const {
  if (segment != other.segment) return std::less<>()(segment, other.segment);
  return std::ranges::lexicographical_compare(sizes, other.sizes);
}

std::shared_ptr<const PlannedSegment> PlanCache::get(const Graph& graph, const Segment& segment,
                                                     std::span<const int64_t> sizes) {
  const Key key{&segment, sizes};
  std::unique_lock lock(mutex_);
  if (auto cached = find(key)) return cached;

  // Runs on other shapes go on meanwhile. If two threads plan the same shape, the first is kept.
  lock.unlock();
  auto planned = make_plan(backend_, graph, segment, sizes);
  lock.lock();
  if (auto cached = find(key)) return cached;

  entries_.push_front({&segment, {sizes.begin(), sizes.end()}, planned});
  index_.emplace(entries_.front().key(), entries_.begin());
  if (entries_.size() > capacity_) {
    index_.erase(entries_.back().key());
    entries_.pop_back();
  }
  return planned;
}

size_t PlanCache::size() const {
  const std::scoped_lock lock(mutex_);
  return entries_.size();
}

std::shared_ptr<const PlannedSegment> PlanCache::find(const Key& key) {
  const auto found = index_.find(key);
  if (found == index_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found->second);
  return found->second->planned;
}

}  // namespace tenon::engine
