// What all kernels share. Like every -inl.h, it is included once per Highway target.
#if defined(TENON_CPU_KERNELS_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_CPU_KERNELS_SIMD_INL_H
#undef TENON_CPU_KERNELS_SIMD_INL_H
#else
#define TENON_CPU_KERNELS_SIMD_INL_H
#endif

#include <hwy/highway.h>

#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

#ifndef TENON_UNROLLED
/// A loop of constant length that is always unrolled, so that arrays it indexes stay in registers.
// NOLINTNEXTLINE(bugprone-macro-parentheses): `i` is declared.
#define TENON_UNROLLED(i, count) _Pragma("GCC unroll 32") for (int64_t i = 0; i < (count); ++i)
/// The opposite, where unrolling would only spill registers and fill the instruction cache.
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define TENON_ROLLED(i, count) _Pragma("GCC unroll 1") for (int64_t i = 0; i < (count); ++i)
/// A lambda does not inherit its function's instruction set.
#define TENON_INLINE_LAMBDA HWY_ATTR __attribute__((always_inline))
#endif

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;

inline constexpr Floats kFloats;
/// Only targets with vectors of a fixed size are built.
inline constexpr int64_t kLanes = hn::MaxLanes(kFloats);
inline constexpr int kRegisters = HWY_ARCH_ARM_A64 || HWY_TARGET <= HWY_AVX3 ? 32 : 16;
/// The width of a panel of weights at which the dot kernel is fastest.
inline constexpr int kBestVectors = kRegisters == 32 ? 4 : 2;

HWY_INLINE Vector splat(float value) {
  return hn::Set(kFloats, value);
}
HWY_INLINE Vector load(const float* from) {
  return hn::LoadU(kFloats, from);
}
HWY_INLINE void store(Vector value, float* to) {
  hn::StoreU(value, kFloats, to);
}

/// Touch only the first `count` elements, which may be more than a vector. Other lanes load as 0.
template <class T>
HWY_INLINE auto load(const T* from, int64_t count) {
  const hn::ScalableTag<T> tag;
  return HWY_LIKELY(count >= static_cast<int64_t>(hn::MaxLanes(tag))) ? hn::LoadU(tag, from)
                                                                      : hn::LoadN(tag, from, count);
}

/// Fewer elements than a vector. AMD's cores take a dozen cycles for a store under an AVX2 mask.
template <class Tag, class T>
HWY_INLINE void store_part(Tag tag, hn::Vec<Tag> value, T* to, int64_t count) {
  if constexpr (HWY_TARGET != HWY_AVX2) {
    hn::StoreN(value, tag, to, count);
  } else if constexpr (constexpr int64_t kHalf = hn::MaxLanes(Tag()) / 2; kHalf > 0) {
    const hn::Half<Tag> half;
    auto rest = hn::LowerHalf(half, value);
    if ((count & kHalf) != 0) {
      hn::StoreU(rest, half, to);
      to += kHalf;
      rest = hn::UpperHalf(half, value);
    }
    store_part(half, rest, to, count);
  }
}

template <class V, class T>
HWY_INLINE void store(V value, T* to, int64_t count) {
  const hn::ScalableTag<T> tag;
  if (HWY_LIKELY(count >= static_cast<int64_t>(hn::MaxLanes(tag)))) {
    hn::StoreU(value, tag, to);
  } else {
    store_part(tag, value, to, count);
  }
}

/// Hides a pointer's or an index's value from the optimiser, which would else replace one that
/// advances by many that it has to spill.
template <class T>
HWY_INLINE void keep_in_register(T& address) {
  asm("" : "+r"(address));
}

/// Addresses at even distances, to be asked for in order once loops are unrolled. An x86
/// instruction adds a register times 1, 2 or 4 to an address for free, so only every fourth takes
/// one of its own.
template <class T>
class Strided {
 public:
  HWY_INLINE explicit Strided(int64_t stride)
      : one_(stride * static_cast<int64_t>(sizeof(T))), three_(3 * one_) {}

  HWY_INLINE void start(T* first) { base_ = reinterpret_cast<Byte*>(first); }

  HWY_INLINE T* operator[](int64_t index) {
    keep_in_register(one_);
    if (index > 0 && index % 4 == 0) base_ += 4 * one_;
    keep_in_register(base_);
    return reinterpret_cast<T*>(base_ + (index % 4 == 3 ? three_ : index % 4 * one_));
  }

 private:
  using Byte = std::conditional_t<std::is_const_v<T>, const char, char>;

  Byte* base_ = nullptr;
  int64_t one_;
  int64_t three_;
};

/// Asks for the lines of a tile of 32-bit values, so that they arrive while it is computed.
template <int kRows, int kVectors, class T>
HWY_INLINE void prefetch_tile(const T* first, int64_t stride) {
  TENON_UNROLLED(i, kRows) {
    TENON_UNROLLED(line, (kVectors * kLanes + 15) / 16) __builtin_prefetch(first + line * 16);
    first += stride;
    keep_in_register(first);
  }
}

// These keep their order and their registers, for a loop that has none to spare. Left to itself,
// the compiler moves sums from one register to another, or adds two steps' products to each other
// first, and spills.
template <class V>
HWY_INLINE V pinned(V x) {
#if HWY_ARCH_ARM_A64
  asm volatile("" : "+w"(x.raw));
#elif HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE2
  asm volatile("" : "+v"(x.raw));
#endif
  return x;
}

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
HWY_INLINE Vector add_in_order(Vector a, Vector b) {
  Vector sum;
  asm volatile("vaddps %2, %1, %0" : "=v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
}
HWY_INLINE void accumulate_in_order(Vector& sum, Vector a, Vector b) {
  asm volatile("vfmadd231ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
}
#else
HWY_INLINE void accumulate_in_order(Vector& sum, Vector a, Vector b) {
  sum = hn::MulAdd(a, b, sum);
}
#endif

// A NaN in `x` stays: x86 returns its second operand if either is NaN, and Arm needs the select.
#if HWY_ARCH_X86
HWY_INLINE Vector at_least(Vector x, Vector low) {
  return hn::Max(low, x);
}
HWY_INLINE Vector at_most(Vector x, Vector high) {
  return hn::Min(high, x);
}
#else
HWY_INLINE Vector at_least(Vector x, Vector low) {
  return hn::IfThenElse(hn::Lt(x, low), low, x);
}
HWY_INLINE Vector at_most(Vector x, Vector high) {
  return hn::IfThenElse(hn::Gt(x, high), high, x);
}
#endif

/// Skips a bound that is infinite, since minima and maxima take the FMAs' pipes. The bounds are
/// compared as integers for the same reason.
template <int kCount>
HWY_INLINE void clamp_tile(Vector* values, const float& low, const float& high) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  if (std::bit_cast<uint32_t>(low) != std::bit_cast<uint32_t>(-kInfinity)) {
    TENON_UNROLLED(i, kCount) values[i] = at_least(values[i], splat(low));
  }
  if (std::bit_cast<uint32_t>(high) != std::bit_cast<uint32_t>(kInfinity)) {
    TENON_UNROLLED(i, kCount) values[i] = at_most(values[i], splat(high));
  }
}

}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
