// The transforms of the input, the weights and the output along one axis, for each `WinogradForm`.
// For the guard against outliers, each also names positions such that every input counts in one
// (`kCovering`), how much larger than a pixel those are together for noise (`kNoiseGain`), and two
// inputs such that every window holds one (`kInEveryWindow`).
#if defined(TENON_CPU_KERNELS_WINOGRAD_TRANSFORMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_CPU_KERNELS_WINOGRAD_TRANSFORMS_INL_H
#undef TENON_CPU_KERNELS_WINOGRAD_TRANSFORMS_INL_H
#else
#define TENON_CPU_KERNELS_WINOGRAD_TRANSFORMS_INL_H
#endif

#include "cpu/kernels/simd-inl.h"
#include "cpu/kernels/winograd.h"
#include "cpu/kernels/winograd_points.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {

/// sum + factor * x, for a factor that is known once loops are unrolled.
HWY_INLINE Vector add_scaled(Vector sum, double factor, Vector x) {
  if (factor == 1) return hn::Add(sum, x);
  if (factor == -1) return hn::Sub(sum, x);
  return factor < 0 ? hn::NegMulAdd(splat(static_cast<float>(-factor)), x, sum)
                    : hn::MulAdd(splat(static_cast<float>(factor)), x, sum);
}

/// F(kTile, 3).
template <int kTile>
struct UnitStride {
  static constexpr WinogradForm kForm{kTile, 1};
  static constexpr std::array kCovering{0, kTile + 1};
  static constexpr std::array kInEveryWindow{kTile / 2, kTile / 2 + 1};
  static constexpr float kNoiseGain = 32;

  using Points = WinogradPoints<kTile>;
  static constexpr int kPairs = Points::kPairs;
  static constexpr int kSize = Points::kSize;

  template <class Function>
  static constexpr auto per_pair(Function function) {
    std::array<decltype(function(0)), kPairs> table{};
    for (int pair = 0; pair < kPairs; ++pair) table[pair] = function(pair);
    return table;
  }
  static constexpr auto kPoint = per_pair(Points::point);
  static constexpr auto kScale = per_pair(Points::scale);
  static constexpr auto kOthers = per_pair(Points::vanishing);
  static constexpr auto kAll = Points::vanishing(-1);
  static constexpr auto kPowers = per_pair([](int pair) {
    std::array<double, kTile + 1> powers{};
    for (int i = 0; i <= kTile; ++i) powers[i] = Points::power(pair, i);
    return powers;
  });

  /// Every other element of `x`, weighted by a polynomial whose leading coefficient is 1.
  template <int kDegree>
  static HWY_INLINE Vector combine(const typename Points::Polynomial& polynomial, const Vector* x) {
    Vector sum = x[2 * kDegree];
    TENON_UNROLLED(i, kDegree) sum = add_scaled(sum, polynomial[i], x[2 * i]);
    return sum;
  }

  static HWY_INLINE void input(const Vector* x, Vector* out) {
    out[0] = combine<kPairs>(kAll, x);
    out[kSize - 1] = combine<kPairs>(kAll, x + 1);
    TENON_UNROLLED(pair, kPairs) {
      const Vector even = combine<kPairs - 1>(kOthers[pair], x + 2);
      const Vector odd = combine<kPairs - 1>(kOthers[pair], x + 1);
      out[2 * pair + 1] = add_scaled(even, kPoint[pair], odd);
      out[2 * pair + 2] = add_scaled(even, -kPoint[pair], odd);
    }
  }

  static HWY_INLINE void weights(const Vector* x, Vector* out) {
    out[0] = hn::Mul(x[0], splat(static_cast<float>(1 / kAll[0])));
    out[kSize - 1] = x[2];
    TENON_UNROLLED(pair, kPairs) {
      const Vector even = add_scaled(x[0], kPowers[pair][2], x[2]);
      const Vector scale = splat(static_cast<float>(kScale[pair]));
      out[2 * pair + 1] = hn::Mul(scale, add_scaled(even, kPoint[pair], x[1]));
      out[2 * pair + 2] = hn::Mul(scale, add_scaled(even, -kPoint[pair], x[1]));
    }
  }

  static HWY_INLINE void output(const Vector* x, Vector* out) {
    TENON_UNROLLED(pair, kPairs) {
      const Vector parts[] = {hn::Add(x[2 * pair + 1], x[2 * pair + 2]),
                              hn::Sub(x[2 * pair + 1], x[2 * pair + 2])};
      TENON_UNROLLED(i, kTile) {
        if (pair > 0 || i == 0 || i == kTile - 1) {
          out[i] = add_scaled(pair > 0 ? out[i] : x[i == 0 ? 0 : kSize - 1], kPowers[pair][i],
                              parts[i % 2]);
        } else {
          out[i] = kPoint[0] == 1 ? parts[i % 2]
                                  : hn::Mul(splat(static_cast<float>(kPowers[0][i])), parts[i % 2]);
        }
      }
    }
  }
};

/// With a stride of 2 the outer taps see only even inputs, which makes F(4, 2) at the points 0, 1,
/// -1, 2 and infinity. The middle tap sees only odd ones, which pass as they are: 9 multiplies
/// for 12.
struct StrideTwo {
  static constexpr WinogradForm kForm{4, 2};
  static constexpr std::array kCovering{0, 4, 5, 6, 7, 8};
  static constexpr std::array kInEveryWindow{2, 6};
  static constexpr float kNoiseGain = 100;

  static HWY_INLINE void input(const Vector* x, Vector* out) {
    const Vector high = hn::Sub(x[6], x[4]);
    out[3] = hn::Sub(x[6], x[2]);
    out[0] = add_scaled(out[3], 2, hn::Sub(x[0], x[4]));
    out[1] = add_scaled(high, -2, x[2]);
    out[2] = add_scaled(high, 2, hn::Sub(x[2], x[4]));
    out[4] = add_scaled(hn::Sub(x[8], x[4]), -2, out[3]);
    TENON_UNROLLED(i, 4) out[5 + i] = x[2 * i + 1];
  }

  static HWY_INLINE void weights(const Vector* x, Vector* out) {
    out[0] = hn::Mul(x[0], splat(0.5F));
    out[1] = hn::Mul(hn::Add(x[0], x[2]), splat(-0.5F));
    out[2] = hn::Mul(hn::Sub(x[2], x[0]), splat(1.0F / 6));
    out[3] = hn::Mul(add_scaled(x[0], 2, x[2]), splat(1.0F / 6));
    out[4] = x[2];
    out[5] = x[1];
  }

  static HWY_INLINE void output(const Vector* x, Vector* out) {
    const Vector parts[] = {hn::Add(x[1], x[2]), hn::Sub(x[1], x[2])};
    TENON_UNROLLED(i, 4) out[i] = add_scaled(hn::Add(x[5 + i], parts[i % 2]), 1 << i, x[3]);
    out[0] = hn::Add(out[0], x[0]);
    out[3] = hn::Add(out[3], x[4]);
  }
};

}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
