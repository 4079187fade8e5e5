#pragma once

#include <cstdint>

namespace tenon {

/// For a >= 0 and b > 0.
constexpr int64_t divide_up(int64_t a, int64_t b) {
  return (a + b - 1) / b;
}
constexpr int64_t round_up(int64_t a, int64_t multiple) {
  return divide_up(a, multiple) * multiple;
}
constexpr int64_t round_down(int64_t a, int64_t multiple) {
  return a / multiple * multiple;
}

/// The half-open range [begin, end).
struct Interval {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
  bool empty() const { return end <= begin; }
};

/// Part `index` of [0, total) cut into `parts` nearly equal ranges at multiples of `grain`.
constexpr Interval part_of(int64_t total, int64_t parts, int64_t index, int64_t grain = 1) {
  const int64_t grains = divide_up(total, grain);
  const auto cut = [&](int64_t i) {
    const int64_t position = grains * i / parts * grain;
    return position < total ? position : total;
  };
  return {cut(index), cut(index + 1)};
}

}  // namespace tenon
