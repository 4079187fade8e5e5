#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <random>

/// libFuzzer's own changes to bytes. It gives the new size.
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

namespace tenon::test {

/// The random choices of a mutator.
class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  /// For `count` > 0.
  int below(size_t count) { return static_cast<int>(engine_() % count); }
  bool one_in(int count) { return below(count) == 0; }
  /// Of a list that is not empty.
  auto& pick(auto& list) { return list[below(list.size())]; }

  /// Mostly a small number, and otherwise one at which some sum or product overflows.
  int64_t integer() {
    if (!one_in(4)) return below(9) - 2;
    static constexpr std::array kPowers{4, 6, 8, 16, 20, 30, 31, 32, 33, 40, 61, 62, 63};
    const uint64_t near = (uint64_t{1} << pick(kPowers)) + below(3) - 1;
    return static_cast<int64_t>(one_in(4) ? 0 - near : near);
  }

  float real() {
    using Limits = std::numeric_limits<float>;
    static constexpr std::array kEdges{Limits::quiet_NaN(), Limits::infinity(),
                                       Limits::max(),       Limits::min(),
                                       Limits::epsilon(),   Limits::denorm_min()};
    if (!one_in(3)) return static_cast<float>(integer()) / (one_in(2) ? 1.0F : 4.0F);
    return one_in(4) ? -pick(kEdges) : pick(kEdges);
  }

 private:
  std::mt19937 engine_;
};

}  // namespace tenon::test
