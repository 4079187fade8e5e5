#pragma once

#include <numbers>

#include "tenon/op/math.h"

/// The activations, each written once for the ONNX operators, the standalone kernels and any user's
/// operator. In float64, from which tables are made, they keep their relative accuracy where they
/// come close to 0.
namespace tenon::math {
namespace detail {

inline bool is_double(const Traced& x) {
  return x.dtype() == DType::f64;
}

inline Traced log_one_plus(const Traced& x) {
  const Traced sum = 1 + x;
  // The ratio undoes the rounding of the sum.
  return is_double(x) ? where(sum == 1, x, log(sum) * (x / (sum - 1))) : log(sum);
}

inline Traced exp_minus_one(const Traced& x) {
  return is_double(x) ? tanh(x * 0.5) * (exp(x) + 1) : exp(x) - 1;
}

/// The normal distribution's mass beyond t >= 5, by Laplace's continued fraction.
inline Traced normal_tail(const Traced& t) {
  Traced fraction = t;
  for (int term = 14; term > 0; --term) fraction = t + term / fraction;
  return exp(t * t * -0.5) * (std::numbers::inv_sqrtpi / std::numbers::sqrt2) / fraction;
}

}  // namespace detail

inline Traced relu(const Traced& x) {
  return max(x, 0);
}

inline Traced leaky_relu(const Traced& x, const Traced& slope) {
  return where(x < 0, x * slope, x);
}

inline Traced hard_sigmoid(const Traced& x, double slope, double offset) {
  return clamp(x * slope + offset, 0, 1);
}

inline Traced hard_swish(const Traced& x) {
  return x * hard_sigmoid(x, 1.0 / 6, 0.5);
}

inline Traced swish(const Traced& x, double alpha) {
  return x * sigmoid(x * alpha);
}

/// log(1 + exp(x)), in a form that cannot overflow.
inline Traced softplus(const Traced& x) {
  return relu(x) + detail::log_one_plus(exp(-abs(x)));
}

inline Traced elu(const Traced& x, double alpha) {
  return where(x < 0, detail::exp_minus_one(x) * alpha, x);
}

inline Traced gelu(const Traced& x) {
  const Traced value = x * ((erf(x * (std::numbers::sqrt2 / 2)) + 1) * 0.5);
  return detail::is_double(x) ? where(x < -5, x * detail::normal_tail(-x), value) : value;
}

}  // namespace tenon::math
