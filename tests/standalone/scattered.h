#pragma once

#include "standalone/numbers.h"
#include "support/tensors.h"

namespace tenon::test {

/// A tensor of moderate random numbers, whose axes lie in memory in any order and direction, and
/// with gaps.
class Scattered {
 public:
  /// `dense` leaves out the gaps, and keeps the order and the directions.
  Scattered(Random& random, const Shape& shape, DType dtype, bool dense = false);

  const kernels::Description& description() const { return description_; }
  void* data() { return memory_.data() + start_; }
  const std::vector<uint8_t>& memory() const { return memory_; }

  /// In row-major order.
  std::vector<double> values() const;
  /// Succeeds if the elements are within one step, or 1e-5, of these, and no gap has changed.
  testing::AssertionResult holds(const std::vector<double>& expected) const;

 private:
  kernels::Description description_;
  std::vector<uint8_t> memory_;
  int64_t start_ = 0;
};

DType random_type(Random& random);

}  // namespace tenon::test
