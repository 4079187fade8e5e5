#pragma once

#include <array>
#include <numbers>

namespace tenon::cpu {

/// The constants of F(kTile, 3). It evaluates polynomials at 0, at pairs of points +p and -p, and
/// at infinity, in that order. A pair shares its even and its odd part, which halves the work.
template <int kTile>
struct WinogradPoints {
  static constexpr int kPairs = kTile / 2;
  static constexpr int kSize = kTile + 2;
  using Polynomial = std::array<double, kPairs + 1>;

  /// Points that are closed under reciprocals keep the rounding error low.
  static constexpr double point(int pair) {
    constexpr double kRoot = std::numbers::sqrt2;
    if (kPairs == 1) return 1;
    return pair == 0 ? 1 / kRoot : kRoot;
  }

  static constexpr double power(int pair, int exponent) {
    return exponent == 0 ? 1 : point(pair) * power(pair, exponent - 1);
  }

  /// The coefficients, in x^2, of the product of (x^2 - p^2) over all pairs but `skipped`.
  static constexpr Polynomial vanishing(int skipped) {
    Polynomial result{1};
    for (int pair = 0; pair < kPairs; ++pair) {
      if (pair == skipped) continue;
      for (int i = kPairs; i >= 0; --i)
        result[i] = (i > 0 ? result[i - 1] : 0) - power(pair, 2) * result[i];
    }
    return result;
  }

  /// What the input's transform leaves out at both points of a pair, and the weights' makes up for.
  static constexpr double scale(int pair) {
    double value = 0;
    for (int i = 0; i < kPairs; ++i) value += vanishing(pair)[i] * power(pair, 2 * i);
    return 1 / (2 * power(pair, 2) * value);
  }
};

}  // namespace tenon::cpu
