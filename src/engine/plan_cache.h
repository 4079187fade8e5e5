#pragma once

#include <list>
#include <map>
#include <mutex>

#include "engine/program.h"
#include "graph/backend.h"

namespace tenon::engine {

/// A segment, ready to run for one set of values of its symbols.
struct PlannedSegment {
  struct Output {
    DType dtype = DType::f32;
    Shape shape;
  };

  /// Null if the segment only binds symbols.
  std::shared_ptr<const Plan> plan;
  std::vector<Shape> input_shapes;
  std::vector<Output> outputs;
  /// The values of the segment's own symbols, and of those that follow from them.
  Bindings bindings;
};

/// The static graph that `backend` plans for a segment. Adds to `bindings` as `specialize` does.
Graph static_graph(const Backend& backend, const Graph& graph, const Segment& segment,
                   Bindings& bindings);

/// Plans segments on demand, and keeps those used most recently. Any thread may call it.
class PlanCache {
 public:
  /// `backend` must outlive the cache.
  PlanCache(Backend& backend, size_t capacity) : backend_(backend), capacity_(capacity) {}

  /// `sizes` are the values of `segment.symbols`. A hit allocates nothing. With `declared`, the
  /// caller named these shapes ahead of a run.
  std::shared_ptr<const PlannedSegment> get(const Graph& graph, const Segment& segment,
                                            std::span<const int64_t> sizes, bool declared = false);
  /// For when the back end would now plan otherwise. Plans for the shapes that matter most are made
  /// again at once, and the others are dropped.
  void renew();
  /// Runs keep the plans that they are using.
  void clear();
  size_t size() const;

 private:
  struct Key {
    const Segment* segment = nullptr;
    std::span<const int64_t> sizes;

    bool operator<(const Key& other) const;
  };
  struct Entry {
    const Graph* graph = nullptr;
    const Segment* segment = nullptr;
    std::vector<int64_t> sizes;
    Occasion occasion = Occasion::only;
    std::shared_ptr<const PlannedSegment> planned;

    Key key() const { return {segment, sizes}; }
  };

  // These need the lock.
  /// Null on a miss.
  Entry* find(const Key& key);
  Occasion occasion_for(const Segment& segment, bool declared) const;

  Backend& backend_;
  size_t capacity_;
  mutable std::mutex mutex_;
  /// The most recently used comes first.
  std::list<Entry> entries_;
  std::map<Key, std::list<Entry>::iterator> index_;
  /// The segments that have had a plan. An entry never changes, and its outline may be empty.
  std::map<const Segment*, Outline> outlines_;
};

}  // namespace tenon::engine
