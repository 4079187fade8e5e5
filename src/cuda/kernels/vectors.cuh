#pragma once

#include "ptx/basics.cuh"

// Moving elements between memory and registers, and between stored and wide types.

namespace tenon::cuda {

template <class To, class From>
inline To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

template <class T>
inline T widen(T x) {
  return x;
}

inline float widen(bfloat16 x) {
  return __uint_as_float(static_cast<uint32_t>(x.bits) << 16);
}

/// From a wide type to a stored one, of which both are floats or neither is.
template <class T, class From>
inline T narrow(From x) {
  if constexpr (kShortFloat<T>) {
    return {static_cast<uint16_t>(round_pair<T>(static_cast<float>(x), 0))};
  } else {
    return static_cast<T>(x);
  }
}

template <class T, class From, int kCount>
inline Vector<T, kCount> narrow(const Vector<From, kCount>& values) {
  if constexpr (kShortFloat<T> && kCount > 1) {
    Vector<uint32_t, kCount / 2> pairs;
#pragma unroll
    for (int i = 0; i < kCount / 2; ++i) pairs[i] = round_pair<T>(values[2 * i], values[2 * i + 1]);
    return bit_cast<Vector<T, kCount>>(pairs);
  } else {
    Vector<T, kCount> result;
#pragma unroll
    for (int i = 0; i < kCount; ++i) result[i] = narrow<T>(values[i]);
    return result;
  }
}

/// Elements as they lie in memory. Those of under 4 bytes stay packed in registers until `at`.
template <class T, int kCount>
struct Packed {
  static constexpr int kBytes = sizeof(T) * kCount;
  static constexpr bool kInWords = sizeof(T) < 4 && kBytes >= 4;
  using Words =
      Vector<typename Either<kInWords, uint32_t, T>::Type, kInWords ? kBytes / 4 : kCount>;

  Words words;

  /// `from` is aligned as a `Vector` is.
  static Packed load(const void* from) { return {*static_cast<const Words*>(from)}; }
  static Packed of(const Vector<T, kCount>& elements) { return {bit_cast<Words>(elements)}; }
  void store(void* to) const { *static_cast<Words*>(to) = words; }

  T stored(int index) const { return bit_cast<Vector<T, kCount>>(words)[index]; }
  Wide<T> at(int index) const { return widen(stored(index)); }
};

}  // namespace tenon::cuda
