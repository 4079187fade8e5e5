// Transcendental functions in as few instructions as float32 accuracy allows. All keep NaNs, take
// infinities, and flush results near the denormal range to 0. The coefficients are minimax fits.
#if defined(TENON_CPU_KERNELS_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_CPU_KERNELS_MATH_INL_H
#undef TENON_CPU_KERNELS_MATH_INL_H
#else
#define TENON_CPU_KERNELS_MATH_INL_H
#endif

#include <numbers>

#include "cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace math {

/// first + x * (second + x * (...))
template <class... Rest>
HWY_INLINE Vector polynomial(Vector x, float first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat(first);
  } else {
    return hn::MulAdd(polynomial(x, rest...), x, splat(first));
  }
}

/// The power of two whose exponent field is in the low bits of `biased`.
HWY_INLINE Vector power_of_two(Vector biased) {
  const auto bits = hn::BitCast(hn::RebindToUnsigned<Floats>(), biased);
  return hn::BitCast(kFloats, hn::ShiftLeft<23>(bits));
}

/// exp(x) = 2 * half_power * exp(rest), with |rest| <= log(2) / 2. Keeping half of the power of two
/// lets it reach 2^128, and makes it 0 before any result would be denormal, which is slow.
struct Reduced {
  Vector half_power;
  Vector rest;
};

/// For x <= 89. Unless `kExact`, a step is saved at the cost of an error of 3e-9 * |x| in `rest`.
template <bool kExact>
HWY_INLINE Reduced reduce(Vector x) {
  // Adding this rounds to an integer, and leaves the exponent field of half_power in the low bits.
  const Vector magic = splat(0x1.8p23F + 126);
  x = at_least(x, splat(-87.25F));
  const Vector biased = hn::MulAdd(x, splat(1.442695F), magic);
  const Vector n = hn::Sub(biased, magic);
  const Vector half_power = power_of_two(biased);
  if constexpr (kExact || !HWY_NATIVE_FMA) {
    const Vector rough = hn::NegMulAdd(n, splat(0.693359375F), x);
    return {half_power, hn::MulAdd(n, splat(2.1219444e-4F), rough)};
  } else {
    return {half_power, hn::NegMulAdd(n, splat(0.6931472F), x)};
  }
}

/// 2 exp(rest) scale.
HWY_INLINE Vector twice_exp(Vector rest, float scale = 1) {
  return polynomial(rest, 2 * scale, 1.9999994F * scale, 0.99998295F * scale, 0.33335274F * scale,
                    0.08379624F * scale, 0.016580587F * scale);
}

HWY_INLINE Vector exp(Reduced x) {
  return hn::Mul(x.half_power, twice_exp(x.rest));
}

/// p(r) and p(-r) for a quadratic p. Their ratio is exp(r unit), within 5e-7 for a reduced
/// argument, and that division merges with any other that a function has.
struct Ratio {
  Vector above;
  Vector below;
};

HWY_INLINE Ratio exp_as_ratio(Vector r, double unit = 1) {
  const Vector even = hn::MulAdd(r, r, splat(static_cast<float>(12.03005 / (unit * unit))));
  const Vector slope = splat(static_cast<float>(6.0149876 / unit));
  return {hn::MulAdd(r, slope, even), hn::NegMulAdd(r, slope, even)};
}

/// min(x, limit)^2. The tiny addend keeps the square of a tiny x from being denormal.
HWY_INLINE Vector bounded_square(Vector x, float limit) {
  return at_most(hn::MulAdd(x, x, splat(1e-20F)), splat(limit * limit));
}

/// x * above / below, within [-1, 1]. Where the polynomials' argument has reached its bound this
/// grows with x, so it soon is exactly 1 or -1.
HWY_INLINE Vector saturating_ratio(Vector x, Vector above, Vector below) {
  return at_most(at_least(hn::Div(hn::Mul(x, above), below), splat(-1)), splat(1));
}

}  // namespace math

/// Within 4 ULP.
HWY_INLINE Vector exp(Vector x) {
  return math::exp(math::reduce<true>(at_most(x, splat(89))));
}

/// For x <= 0. The relative error is below 6e-7, and exp(0) is exactly 1.
HWY_INLINE Vector exp_non_positive(Vector x) {
  return math::exp(math::reduce<false>(x));
}

/// Within 4 ULP, for denormal x too.
HWY_INLINE Vector log(Vector x) {
  // x = 2^n m, with m between sqrt(1/2) and sqrt(2), and log(m) = 2 atanh((m - 1) / (m + 1)).
  const hn::RebindToSigned<Floats> integers;
  const auto is_tiny = hn::Lt(x, splat(0x1p-126F));
  const auto bits = hn::BitCast(integers, hn::IfThenElse(is_tiny, hn::Mul(x, splat(0x1p23F)), x));
  const auto exponent =
      hn::ShiftRight<23>(hn::Sub(bits, hn::BitCast(integers, splat(0.70710677F))));
  const Vector m = hn::BitCast(kFloats, hn::Sub(bits, hn::ShiftLeft<23>(exponent)));
  const Vector n =
      hn::Sub(hn::ConvertTo(kFloats, exponent), hn::IfThenElseZero(is_tiny, splat(23)));
  const Vector s = hn::Div(hn::Sub(m, splat(1)), hn::Add(m, splat(1)));
  const Vector series = math::polynomial(hn::Mul(s, s), 2.0F, 0.66666776F, 0.3997754F, 0.2987178F);
  const Vector value = hn::MulAdd(n, splat(0.6931472F), hn::Mul(s, series));
  const Vector infinity = hn::Inf(kFloats);
  const Vector edge = hn::IfThenElse(hn::Eq(x, splat(0)), hn::Neg(infinity), hn::NaN(kFloats));
  return hn::IfThenElse(hn::Gt(x, splat(0)), hn::IfThenElse(hn::Lt(x, infinity), value, x), edge);
}

/// log(1 + exp(x)), within 5e-7 or 4 ULP.
HWY_INLINE Vector softplus(Vector x) {
  // log(1 + u) = 2 atanh(s), with u = exp(-|x|) and s = u / (2 + u).
  const auto [half_power, rest] = math::reduce<false>(hn::Or(x, splat(-0.0F)));
  const auto [above, below] = math::exp_as_ratio(rest);
  const Vector scaled = hn::Mul(half_power, above);
  const Vector s = hn::Div(scaled, hn::Add(scaled, below));
  const Vector series = math::polynomial(hn::Mul(s, s), 2.0F, 0.6667614F, 0.3956723F, 0.34397757F);
  return hn::MulAdd(s, series, at_least(x, splat(0)));
}

/// The relative error is below 1e-6, for very negative x too.
HWY_INLINE Vector sigmoid(Vector x) {
  const auto [half_power, rest] = math::reduce<false>(at_most(x, splat(20)));
  const auto [above, below] = math::exp_as_ratio(rest);
  const Vector scaled = hn::Mul(half_power, above);
  return hn::Div(scaled, hn::MulAdd(below, splat(0.5F), scaled));
}

/// x < 0 ? exp(x) scale + shift : x, for a scale of a moderate size.
HWY_INLINE Vector elu(Vector x, float scale, float shift) {
  const auto [half_power, rest] = math::reduce<false>(x);
  const Vector below_zero = hn::MulAdd(half_power, math::twice_exp(rest, scale), splat(shift));
  return hn::IfThenElse(hn::Lt(x, splat(0)), below_zero, x);
}

/// The relative error is below 6e-7.
HWY_INLINE Vector tanh(Vector x) {
  const Vector square = math::bounded_square(x, 8);
  return math::saturating_ratio(
      x, math::polynomial(square, 0.9999999F, 0.12925653F, 0.0029510125F, 1.14283e-5F),
      math::polynomial(square, 1.0F, 0.46258867F, 0.023815509F, 2.3866758e-4F, 2.4591714e-7F));
}

/// The relative error is below 6e-7.
HWY_INLINE Vector erf(Vector x) {
  const Vector square = math::bounded_square(x, 3.8F);
  return math::saturating_ratio(
      x,
      math::polynomial(square, 1.128379F, 0.28937164F, 0.063803814F, 0.0074646454F, 2.7149293e-4F),
      math::polynomial(square, 1.0F, 0.5897761F, 0.15316796F, 0.022441566F, 0.0018808262F,
                       1.6222806e-5F));
}

/// x sigmoid(rate x), as in SiLU, for a positive rate of a moderate size. The relative error is
/// below 1e-6 where |rate x| < 8, and grows to 1e-5 in the negative tail.
class SigmoidGate {
 public:
  explicit SigmoidGate(float rate)
      : to_units_(static_cast<float>(-rate / kUnit)), low_(-88.7F / rate), high_(88.0F / rate) {}

  HWY_INLINE Vector operator()(Vector x) const {
    // exp(-rate x) = power * above / below. At the bounds the power is infinite and 0.
    const Vector magic = splat((0x1.8p23F + 127) / 8);
    const Vector bounded = hn::Clamp(x, splat(low_), splat(high_));
    const Vector biased = hn::MulAdd(bounded, splat(to_units_), magic);
    const Vector rest = hn::MulSub(bounded, splat(to_units_), hn::Sub(biased, magic));
    const auto [above, below] = math::exp_as_ratio(rest, kUnit);
    return hn::Div(hn::Mul(x, below), hn::MulAdd(math::power_of_two(biased), above, below));
  }

 private:
  /// Counting in eight octaves keeps `below` under 1, so that its product with x cannot overflow.
  static constexpr double kUnit = 8 * std::numbers::ln2;

  float to_units_;
  float low_;
  float high_;
};

/// x (1 + erf(rate x)) / 2, as in GELU, for a positive rate of a moderate size. The gate's error is
/// below 3e-6 near 0, and vanishes in the tails, where it is multiplied by x.
class ErfGate {
 public:
  explicit ErfGate(float rate) : bound_(4.0305F / rate) {
    double power = 1;
    for (float& coefficient : coefficients_) {
      coefficient = static_cast<float>(coefficient * power);
      power *= rate;
    }
  }

  HWY_INLINE Vector operator()(Vector x) const {
    // The 32nd root of erfc / 2 is nearly a quintic. At the bound its power is lost beside 1 / 2.
    const Vector size = hn::Abs(x);
    const auto& [c0, c1, c2, c3, c4, c5] = coefficients_;
    Vector root = math::polynomial(hn::Min(size, splat(bound_)), c0, c1, c2, c3, c4, c5);
    TENON_UNROLLED(i, 4) root = hn::Mul(root, root);
    return hn::MulAdd(size, hn::NegMulAdd(root, root, splat(0.5F)), hn::Mul(x, splat(0.5F)));
  }

 private:
  float coefficients_[6] = {0.97857213F,    -0.034508944F, -0.018837892F,
                            -0.0025351504F, 9.975458e-4F,  -7.3630225e-5F};
  float bound_;
};

}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
