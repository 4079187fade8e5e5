#pragma once

#include "vectors.cuh"

// The operations of expressions, under their names there, on wide types. As on the host, integers
// wrap and a division by zero gives 0.

namespace tenon::cuda::math {

template <class T>
constexpr bool kSigned = T(-1) < T(0);

/// The type in which `T` wraps instead of overflowing.
template <class T>
using Wrapping =
    typename Either<kFloat<T>, T, typename Either<sizeof(T) == 8, uint64_t, uint32_t>::Type>::Type;

template <class T>
constexpr T highest() {
  if constexpr (kFloat<T>) {
    return static_cast<T>(__uint_as_float(0x7F800000U));
  } else {
    return static_cast<T>(~0ULL >> (64 - 8 * sizeof(T) + (kSigned<T> ? 1 : 0)));
  }
}

template <class T>
constexpr T lowest() {
  if constexpr (kFloat<T>) {
    return -highest<T>();
  } else {
    return kSigned<T> ? static_cast<T>(~highest<T>()) : T(0);
  }
}

/// `x - zero`, by way of the float whose last bits are the byte. The instruction that converts a
/// byte has an eighth of the rate of arithmetic.
template <class T>
inline float centered(T x, int zero) {
  constexpr int kOffset = kSigned<T> ? 128 : 0;
  const uint32_t bits = 0x4B000000U | static_cast<uint8_t>(x ^ kOffset);
  return __uint_as_float(bits) - static_cast<float>((1 << 23) + kOffset + zero);
}

/// To the stored type `To`, and back to its wide type.
template <class To, class From>
inline Wide<To> cast(From x) {
  if constexpr (kByte<From> && kSame<To, float>) return centered(x, 0);
  if constexpr (kFloat<From> && !kFloat<To> && !kSame<To, bool>) {
    if (x != x) return 0;
    if (x <= static_cast<From>(lowest<To>())) return lowest<To>();
    if (x >= static_cast<From>(highest<To>())) return highest<To>();
  }
  return widen(narrow<To>(x));
}

#define TENON_ARITHMETIC(name, operation)                                                     \
  template <class T>                                                                          \
  inline T name(T a, T b) {                                                                   \
    return static_cast<T>(static_cast<Wrapping<T>>(a) operation static_cast<Wrapping<T>>(b)); \
  }
TENON_ARITHMETIC(add, +)
TENON_ARITHMETIC(subtract, -)
TENON_ARITHMETIC(multiply, *)
TENON_ARITHMETIC(bit_and, &)
TENON_ARITHMETIC(bit_or, |)
TENON_ARITHMETIC(bit_xor, ^)
#undef TENON_ARITHMETIC

#define TENON_REAL(name, function) \
  inline float name(float x) {     \
    return ::function##f(x);       \
  }                                \
  inline double name(double x) {   \
    return ::function(x);          \
  }
TENON_REAL(floor, floor)
TENON_REAL(ceil, ceil)
TENON_REAL(round, rint)
TENON_REAL(sqrt, sqrt)
TENON_REAL(exp, exp)
TENON_REAL(log, log)
TENON_REAL(log1p, log1p)
TENON_REAL(sin, sin)
TENON_REAL(cos, cos)
TENON_REAL(tanh, tanh)
TENON_REAL(erf, erf)
TENON_REAL(abs, fabs)
#undef TENON_REAL

inline float sigmoid(float x) {
  return quick_reciprocal(1 + ::expf(-x));
}

inline double sigmoid(double x) {
  return 1 / (1 + ::exp(-x));
}

template <class T>
inline bool is_negative(T x) {
  if constexpr (kSigned<T>) return x < 0;
  return false;
}

template <class T>
inline T negate(T x) {
  return static_cast<T>(-static_cast<Wrapping<T>>(x));
}

template <class T>
inline T abs(T x) {
  return is_negative(x) ? negate(x) : x;
}

template <class T>
inline T bit_not(T x) {
  if constexpr (kSame<T, bool>) {
    return !x;
  } else {
    return static_cast<T>(~x);
  }
}

template <class T>
inline T divide(T a, T b) {
  if constexpr (!kFloat<T>) {
    if (b == 0) return 0;
    if (kSigned<T> && b == T(-1)) return negate(a);
  }
  return static_cast<T>(a / b);
}

template <class T>
inline T remainder(T a, T b) {
  if constexpr (kSame<T, float>) {
    return ::fmodf(a, b);
  } else if constexpr (kFloat<T>) {
    return ::fmod(a, b);
  } else {
    return b == 0 ? T(0) : subtract(a, multiply(divide(a, b), b));
  }
}

template <class T>
inline T pow(T base, T exponent) {
  if constexpr (kSame<T, float>) {
    return ::powf(base, exponent);
  } else if constexpr (kFloat<T>) {
    // CUDA's may be two units off even where the power is whole, which a cast would then truncate.
    const double power = ::pow(base, exponent);
    const double whole = ::rint(power);
    return ::fabs(power - whole) < 0x1p-50 * ::fabs(power) ? whole : power;
  } else {
    if (is_negative(exponent)) base = divide(T(1), base);
    const auto bits = static_cast<uint64_t>(exponent);
    T result = 1;
    for (uint64_t left = is_negative(exponent) ? -bits : bits; left != 0; left >>= 1) {
      if ((left & 1) != 0) result = multiply(result, base);
      base = multiply(base, base);
    }
    return result;
  }
}

template <class T>
inline T min(T a, T b) {
  return b < a ? b : a;
}

template <class T>
inline T max(T a, T b) {
  return a < b ? b : a;
}

/// A count outside [0, 64) shifts everything out, here and in `shift_right`.
template <class T>
inline T shift_left(T x, T count) {
  return static_cast<uint64_t>(count) < 64 ? static_cast<T>(static_cast<uint64_t>(x) << count) : 0;
}

template <class T>
inline T shift_right(T x, T count) {
  const typename Either<kSigned<T>, int64_t, uint64_t>::Type wide = x;
  return static_cast<T>(static_cast<uint64_t>(count) < 64 ? wide >> count : wide >> 63 >> 1);
}

template <class T>
inline bool equal(T a, T b) {
  return a == b;
}

template <class T>
inline bool less(T a, T b) {
  return a < b;
}

template <class T>
inline bool less_equal(T a, T b) {
  return a <= b;
}

template <class T>
inline T select(bool condition, T a, T b) {
  return condition ? a : b;
}

/// For results that are stored in 16 bits.
namespace rough {

inline float exp(float x) {
  return quick_exp2(x * 1.44269504F);
}

inline float tanh(float x) {
  return quick_tanh(x);
}

inline float sigmoid(float x) {
  return quick_reciprocal(1 + exp(-x));
}

/// x * sigmoid(x), with one use of the slow unit rather than two.
inline float swish(float x) {
  const float half_x = 0.5F * x;
  return fmaf(half_x, quick_tanh(half_x), half_x);
}

/// The polynomial is within 4e-5 of atanh(erf(x)), after the tanh.
inline float erf(float x) {
  const float square = fminf(x * x, 25.0F);
  return quick_tanh(x * fmaf(square, fmaf(square, -0.00178648F, 0.10408120F), 1.12814338F));
}

}  // namespace rough
}  // namespace tenon::cuda::math
