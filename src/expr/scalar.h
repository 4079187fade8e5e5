#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>

#include "tenon/dtype.h"

/// The meaning of arithmetic on one element, for `T` a float, a double or a 64-bit integer. Nothing
/// here traps or is undefined: integers wrap, and a division by zero gives 0.
namespace tenon::expr::scalar {

/// The type in which `T` wraps instead of overflowing.
template <class T>
using Wrapping = std::conditional_t<std::integral<T>, uint64_t, T>;

template <class T>
T add(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
}

template <class T>
T subtract(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b));
}

template <class T>
T multiply(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
}

template <class T>
T negate(T x) {
  return static_cast<T>(-static_cast<Wrapping<T>>(x));
}

template <class T>
bool is_negative(T x) {
  if constexpr (std::unsigned_integral<T>) {
    return false;
  } else {
    return x < 0;
  }
}

template <class T>
bool is_nan(T x) {
  if constexpr (std::floating_point<T>) {
    return std::isnan(x);
  } else {
    return false;
  }
}

template <class T>
T abs(T x) {
  if constexpr (std::floating_point<T>) {
    return std::abs(x);
  } else {
    return is_negative(x) ? negate(x) : x;
  }
}

template <class T>
T divide(T a, T b) {
  if constexpr (std::integral<T>) {
    if (b == 0) return 0;
    if (is_negative(b) && negate(b) == 1) return negate(a);
  }
  return a / b;
}

template <class T>
T remainder(T a, T b) {
  if constexpr (std::floating_point<T>) {
    return std::fmod(a, b);
  } else {
    return b == 0 ? 0 : subtract(a, multiply(divide(a, b), b));
  }
}

template <class T>
T pow(T base, T exponent) {
  if constexpr (std::floating_point<T>) {
    return std::pow(base, exponent);
  } else {
    if (is_negative(exponent)) base = divide(T{1}, base);
    T result = 1;
    for (auto bits = static_cast<uint64_t>(abs(exponent)); bits != 0; bits >>= 1) {
      if ((bits & 1) != 0) result = multiply(result, base);
      base = multiply(base, base);
    }
    return result;
  }
}

/// A count outside [0, 64) shifts everything out, here and in `shift_right`.
template <std::integral T>
T shift_left(T x, T count) {
  return static_cast<uint64_t>(count) < 64 ? static_cast<T>(static_cast<uint64_t>(x) << count) : 0;
}

template <std::integral T>
T shift_right(T x, T count) {
  return static_cast<uint64_t>(count) < 64 ? x >> count : x >> 63 >> 1;
}

/// The values of an integer or boolean type, both ends included.
struct Limits {
  int64_t lowest = 0;
  uint64_t highest = 0;
};

inline Limits limits_of(DType dtype) {
  if (dtype == DType::boolean) return {0, 1};
  const uint64_t ones = std::numeric_limits<uint64_t>::max() >> (64 - 8 * size_of(dtype));
  const bool is_signed =
      dtype == DType::i8 || dtype == DType::i16 || dtype == DType::i32 || dtype == DType::i64;
  if (!is_signed) return {0, ones};
  return {-static_cast<int64_t>(ones / 2) - 1, ones / 2};
}

/// Truncates towards zero and saturates. NaN gives 0.
template <std::integral T>
T saturate(double x, Limits limits) {
  if (std::isnan(x)) return 0;
  if (x <= static_cast<double>(limits.lowest)) return static_cast<T>(limits.lowest);
  if (x >= static_cast<double>(limits.highest)) return static_cast<T>(limits.highest);
  return static_cast<T>(x);
}

}  // namespace tenon::expr::scalar
