#pragma once

#include <array>

#include "tenon/tensor.h"

namespace tenon::precision {

/// The error that tenon/precision.h defines, over any number of pairs of tensors.
class Discrepancy {
 public:
  /// With `by_channels`, small channels are measured apart from large ones.
  void add(const Tensor& actual, const Tensor& expected, bool by_channels);

  double error() const;
  int64_t non_finite() const { return non_finite_; }

 private:
  struct Squares {
    double difference = 0;
    double expected = 0;
  };

  /// Of the large channels, and of the small ones.
  std::array<Squares, 2> groups_;
  int64_t non_finite_ = 0;
  bool shapes_differ_ = false;
};

}  // namespace tenon::precision
