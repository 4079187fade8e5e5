#pragma once

// NVRTC comes without headers, and makes every function here a device function.

namespace tenon::cuda {

using int8_t = signed char;
using uint8_t = unsigned char;
using int16_t = short;
using uint16_t = unsigned short;
using int32_t = int;
using uint32_t = unsigned;
using int64_t = long long;
using uint64_t = unsigned long long;

struct half {
  uint16_t bits;
};
struct bfloat16 {
  uint16_t bits;
};

template <class A, class B>
constexpr bool kSame = false;
template <class A>
constexpr bool kSame<A, A> = true;

template <class T>
constexpr bool kShortFloat = kSame<T, half> || kSame<T, bfloat16>;
template <class T>
constexpr bool kFloat = kShortFloat<T> || kSame<T, float> || kSame<T, double>;

template <class T>
constexpr bool kByte = kSame<T, int8_t> || kSame<T, uint8_t>;

template <bool kFirst, class First, class Second>
struct Either {
  using Type = First;
};
template <class First, class Second>
struct Either<false, First, Second> {
  using Type = Second;
};

/// The type in which a stored type is computed.
template <class T>
using Wide = typename Either<kShortFloat<T>, float, T>::Type;

/// The type in which the tensor cores add up products of `T`.
template <class T>
using SumOf = typename Either<kByte<T>, int32_t, float>::Type;

/// Elements that move together, 16 bytes at a time. `kCount` is a power of two.
template <class T, int kCount>
struct alignas(sizeof(T) * kCount < 16 ? sizeof(T) * kCount : 16) Vector {
  T elements[kCount];

  T& operator[](int index) { return elements[index]; }
  const T& operator[](int index) const { return elements[index]; }
};

constexpr int kWarp = 32;

constexpr int divide_up(int a, int b) {
  return (a + b - 1) / b;
}

}  // namespace tenon::cuda
