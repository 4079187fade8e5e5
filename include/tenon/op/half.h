#pragma once

#include <cstdint>
#include <cstring>

/// Marks a function that is compiled for the CPU and, by a CUDA compiler, for the GPU.
#ifdef __CUDACC__
#define TENON_PORTABLE __host__ __device__
#else
#define TENON_PORTABLE
#endif

namespace tenon::op {

/// A float16 as it is stored. Arithmetic converts it to float. The conversions have no branches, so
/// loops over them vectorise with any compiler and instruction set.
class Half {
 public:
  Half() = default;

  /// Rounds to the nearest, and ties to even.
  TENON_PORTABLE Half(float value) {  // NOLINT(google-explicit-constructor)
    const auto bits = reinterpret<uint32_t>(value);
    const uint32_t size = bits & 0x7fffffffU;
    // Floats next to 0.5 are as far apart as subnormal halves, so the addition does the rounding.
    const uint32_t subnormal = reinterpret<uint32_t>(reinterpret<float>(size) + 0.5F) - 0x3f000000U;
    const uint32_t normal = (size - kRebias + 0xfffU + ((size >> 13) & 1)) >> 13;
    const uint32_t finite = choose(size < kRebias + (1U << 23), subnormal, normal);
    const uint32_t beyond = choose(size > 0x7f800000U, 0x7e00U, 0x7c00U);
    bits_ = static_cast<uint16_t>(choose(size < kRebias + (31U << 23), finite, beyond) |
                                  ((bits >> 16) & 0x8000U));
  }

  TENON_PORTABLE operator float() const {  // NOLINT(google-explicit-constructor)
    const uint32_t size = bits_ & 0x7fffU;
    const auto subnormal = reinterpret<uint32_t>(reinterpret<float>(size + 0x3f000000U) - 0.5F);
    const uint32_t normal = (size << 13) + choose(size < 0x7c00U, kRebias, 2 * kRebias);
    return reinterpret<float>(choose(size < 0x400U, subnormal, normal) | ((bits_ & 0x8000U) << 16));
  }

 private:
  /// The difference between the biases of the two exponents, in a float's exponent field.
  static constexpr uint32_t kRebias = (127U - 15U) << 23;

  template <class To, class From>
  TENON_PORTABLE static To reinterpret(From from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
  }

  TENON_PORTABLE static uint32_t choose(bool condition, uint32_t yes, uint32_t no) {
    const uint32_t mask = 0U - static_cast<uint32_t>(condition);
    return (yes & mask) | (no & ~mask);
  }

  uint16_t bits_;
};

}  // namespace tenon::op
