#include "engine/plan_cache.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "engine/size_limits.h"
#include "engine/specialize.h"

namespace tenon::engine {
namespace {

Outline make_outline(Backend& backend, const Graph& graph, const Segment& segment,
                     const Bindings& bindings) {
  const auto binds = [&](int position) {
    return !symbols_bound(graph.nodes[position].primitive).empty();
  };
  // Only a device that works while the host plans has any use for one.
  if (backend.device() == Device() || segment.symbols.empty() || segment.outputs.empty() ||
      std::ranges::any_of(segment.nodes, binds)) {
    return {};
  }
  return backend.outline(extract(graph, segment), bindings);
}

/// False if the sizes need a static graph.
bool plan_by_outline(const Outline& outline, const Graph& graph, const Segment& segment,
                     PlannedSegment& planned) {
  planned.plan = outline ? outline(planned.bindings) : nullptr;
  if (!planned.plan) return false;
  const auto shape_of = [&](ValueId value) {
    Dims shape = graph.type(value).shape;
    for (Dim& dim : shape) dim = dim.substitute(planned.bindings);
    return to_shape(shape);
  };
  for (const ValueId input : segment.inputs) planned.input_shapes.push_back(shape_of(input));
  for (const ValueId output : segment.outputs) {
    planned.outputs.push_back({graph.type(output).dtype, shape_of(output)});
  }
  return true;
}

std::shared_ptr<const PlannedSegment> make_plan(Backend& backend, const Graph& graph,
                                                const Segment& segment,
                                                std::span<const int64_t> sizes, Occasion occasion,
                                                const Outline* outline) {
  auto planned = std::make_shared<PlannedSegment>();
  for (size_t i = 0; i < sizes.size(); ++i) planned->bindings[segment.symbols[i]] = sizes[i];
  if (occasion == Occasion::later && plan_by_outline(*outline, graph, segment, *planned)) {
    return planned;
  }
  const Graph fixed = static_graph(backend, graph, segment, planned->bindings);
  for (const Port& port : fixed.inputs) {
    planned->input_shapes.push_back(to_shape(fixed.type(port.value).shape));
  }
  for (const Port& port : fixed.outputs) {
    const Type& type = fixed.type(port.value);
    planned->outputs.push_back({type.dtype, to_shape(type.shape)});
  }
  if (!fixed.outputs.empty()) planned->plan = backend.plan(fixed, occasion);
  return planned;
}

}  // namespace

Graph static_graph(const Backend& backend, const Graph& graph, const Segment& segment,
                   Bindings& bindings) {
  if (!segment.bounded) {
    Graph fixed = specialize(graph, segment, bindings);
    check_sizes(fixed, backend.device());
    return fixed;
  }
  const Node& node = graph.nodes[segment.nodes.front()];
  std::vector<Type> types;
  for (const ValueId input : segment.inputs) {
    for (Dim& dim : types.emplace_back(graph.type(input)).shape) dim = dim.substitute(bindings);
  }
  with_context([&] { return describe(node.origins); },
               [&] { infer(node.primitive, pointers_to(types)); });
  return backend.bounded(node, types).value();
}

bool PlanCache::Key::operator<(const Key& other) const {
  if (segment != other.segment) return std::less<>()(segment, other.segment);
  return std::ranges::lexicographical_compare(sizes, other.sizes);
}

std::shared_ptr<const PlannedSegment> PlanCache::get(const Graph& graph, const Segment& segment,
                                                     std::span<const int64_t> sizes,
                                                     bool declared) {
  // Only a GPU makes more of shapes that are declared.
  declared = declared && backend_.device() != Device();
  const auto serves = [&](const Entry* entry) {
    return entry != nullptr && (!declared || entry->occasion <= Occasion::declared);
  };
  const Key key{&segment, sizes};
  std::unique_lock lock(mutex_);
  if (const Entry* cached = find(key); serves(cached)) return cached->planned;

  // Runs on other shapes go on meanwhile. If two threads plan the same shape, the first is kept.
  const Occasion occasion = occasion_for(segment, declared);
  const Outline* outline = outlines_.contains(&segment) ? &outlines_.at(&segment) : nullptr;
  lock.unlock();
  auto planned = make_plan(backend_, graph, segment, sizes, occasion, outline);
  Outline new_outline;
  if (outline == nullptr) new_outline = make_outline(backend_, graph, segment, planned->bindings);
  lock.lock();
  outlines_.try_emplace(&segment, std::move(new_outline));
  if (Entry* cached = find(key)) {
    if (!serves(cached)) {
      cached->occasion = occasion;
      cached->planned = planned;
    }
    return cached->planned;
  }

  entries_.push_front({&graph, &segment, {sizes.begin(), sizes.end()}, occasion, planned});
  index_.emplace(entries_.front().key(), entries_.begin());
  if (entries_.size() > capacity_) {
    index_.erase(entries_.back().key());
    entries_.pop_back();
  }
  return planned;
}

void PlanCache::renew() {
  std::unique_lock lock(mutex_);
  index_.clear();
  // They keep their kernels and packs for the new plans.
  const std::list<Entry> old = std::exchange(entries_, {});
  lock.unlock();
  for (const Entry& entry : old) {
    if (entry.occasion != Occasion::later) get(*entry.graph, *entry.segment, entry.sizes, true);
  }
}

void PlanCache::clear() {
  const std::scoped_lock lock(mutex_);
  index_.clear();
  entries_.clear();
}

size_t PlanCache::size() const {
  const std::scoped_lock lock(mutex_);
  return entries_.size();
}

PlanCache::Entry* PlanCache::find(const Key& key) {
  const auto found = index_.find(key);
  if (found == index_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found->second);
  return &*found->second;
}

Occasion PlanCache::occasion_for(const Segment& segment, bool declared) const {
  if (segment.symbols.empty()) return Occasion::only;
  if (declared) return Occasion::declared;
  return outlines_.contains(&segment) ? Occasion::later : Occasion::first;
}

}  // namespace tenon::engine
