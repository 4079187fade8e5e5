#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace tenon::precision {

/// real = (stored - zero_point) * scale, for uint8.
struct Steps {
  float scale = 1;
  uint8_t zero_point = 0;
};

/// Counts any number of values in fixed memory. Its range doubles as often as they need.
class Histogram {
 public:
  void add(std::span<const float> values);

  /// False once it has met an infinity or a NaN.
  bool is_finite() const { return is_finite_; }
  /// The steps with which rounding and saturation together have the least squared error.
  Steps best_steps() const;

 private:
  static constexpr int64_t kBins = 8192;

  void widen_to(double magnitude);
  double squared_error(double low, double high) const;

  /// The bins cover [-reach_, reach_]. Zeros, which any steps keep, are not counted.
  std::vector<int64_t> counts_ = std::vector<int64_t>(kBins);
  double reach_ = 0;
  float least_ = 0;
  float most_ = 0;
  bool is_finite_ = true;
};

}  // namespace tenon::precision
