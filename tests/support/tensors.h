#pragma once

#include <gtest/gtest.h>

#include <random>

#include "tenon/tensor.h"

namespace tenon::test {

/// Seeded random choices.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  /// From `low` to `high`, both included.
  int64_t integer(int64_t low, int64_t high);
  bool chance(double probability = 0.5);
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[integer(0, static_cast<int64_t>(choices.size()) - 1)];
  }
  /// Floats are standard normal; integers cover their type's range.
  Tensor tensor(Shape shape, DType dtype = DType::f32);

 private:
  std::mt19937_64 engine_;
};

/// Types and shapes must be equal. Integers must be equal; floats may differ by `tolerance` times
/// the largest finite expected magnitude, and must have NaNs and infinities in the same places.
testing::AssertionResult close(const Tensor& actual, const Tensor& expected,
                               double tolerance = 2e-5);

}  // namespace tenon::test
