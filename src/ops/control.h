#pragma once

#include "ops/object.h"

/// Control flow, for the operators that have subgraphs and for lowerings that need a loop.
namespace tenon::ops {

/// A graph that is being built inside another, and takes from it what it needs.
class Region {
 public:
  using Filter = std::function<Array(Array)>;

  explicit Region(Builder& outer);
  /// One that adds its nodes to the graph around it, as for a loop that is unrolled. What it
  /// captures passes through `filter`.
  static Region inlined(Builder& outer, Filter filter = std::identity());
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;

  Builder& builder() const { return builder_; }
  /// The value inside that stands for one outside. Constants and sizes are made again, so that they
  /// fold; any other becomes the next input.
  Array capture(Array outer);
  /// What those inputs stand for.
  const Arrays& captures() const { return captures_; }
  std::shared_ptr<const Graph> finish(const Arrays& outputs);

 private:
  Region(Builder& outer, Filter filter) : builder_(outer), filter_(std::move(filter)) {}

  Builder own_;
  Builder& builder_;
  /// Set if inlined.
  Filter filter_;
  Arrays captures_;
  std::unordered_map<ValueId, Array> known_;
};

using Branch = std::function<Objects(Region&)>;

/// The results of one of two branches. `condition` has rank 0.
Objects choose(Array condition, const Branch& then_branch, const Branch& else_branch);

/// What one turn of a loop gives, or what all of them do.
struct Turns {
  Objects carried;
  /// In the end, stacked along a new first axis.
  Arrays scanned;
  /// Of one turn: whether another may follow. Absent, it may.
  std::optional<Array> goes_on;
};

/// Adds one turn. It may be called several times, with other types and in other regions.
using Step = std::function<Turns(Region&, Array number, const Objects& carried)>;

/// Takes at most `most` turns, and none unless `condition` holds. Both have rank 0. A loop of a few
/// turns that are known at load is unrolled.
Turns repeat(Array most, std::optional<Array> condition, Objects initial, const Step& step);

}  // namespace tenon::ops
