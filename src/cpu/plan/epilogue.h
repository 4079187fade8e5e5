#pragma once

#include <vector>

#include "base/arithmetic.h"
#include "cpu/plan/step.h"

namespace tenon::cpu {

/// A float `Map` that runs on a block of a step's output while the block is in cache. It sees the
/// output as a matrix whose columns are the last axis and whose rows are all the others.
class Epilogue {
 public:
  /// An empty epilogue leaves the values as they are.
  bool empty() const;
  const std::vector<View>& reads() const;

  /// Rewrites these rows and columns. `block` points at the first of them, and `stride` floats
  /// separate its rows.
  void apply(const Frame& frame, Interval rows, Interval columns, float* block,
             int64_t stride) const;
};

}  // namespace tenon::cpu
