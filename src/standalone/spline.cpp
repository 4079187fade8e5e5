#include "standalone/spline.h"

#include <algorithm>
#include <cmath>

namespace tenon::kernels {
namespace {

using cpu::Spline;

constexpr int kTerms = Spline::kTerms;
constexpr int kPieceSize = 1 << Spline::kPieceBits;

/// The normal equations of a least-squares fit to one piece.
class Fit {
 public:
  void add(int place, double value) {
    const double t = static_cast<double>(place) / kPieceSize - 0.5;
    Row terms{1, t};
    for (int i = 2; i < kTerms; ++i) terms[i] = terms[i - 1] * t / 2;
    terms[kTerms] = value;
    for (int i = 0; i < kTerms; ++i) {
      for (int j = 0; j <= kTerms; ++j) rows_[i][j] += terms[i] * terms[j];
    }
  }

  /// Each coefficient is rounded before the next is solved for, which then makes up for that.
  std::array<int16_t, kTerms> solve() {
    // Settles what too few points leave open.
    for (int i = 0; i < kTerms; ++i) rows_[i][i] += 1e-9;
    for (int pivot = kTerms - 1; pivot > 0; --pivot) {
      for (int i = 0; i < pivot; ++i) {
        const double factor = rows_[i][pivot] / rows_[pivot][pivot];
        for (int j = 0; j <= kTerms; ++j) rows_[i][j] -= factor * rows_[pivot][j];
      }
    }
    std::array<int16_t, kTerms> coefficients{};
    for (int i = 0; i < kTerms; ++i) {
      double rest = rows_[i][kTerms];
      for (int j = 0; j < i; ++j) rest -= rows_[i][j] * coefficients[j];
      coefficients[i] = static_cast<int16_t>(
          std::clamp<double>(std::round(rest / rows_[i][i]), INT16_MIN, INT16_MAX));
    }
    return coefficients;
  }

 private:
  /// The right-hand side is last.
  using Row = std::array<double, kTerms + 1>;

  std::array<Row, kTerms> rows_{};
};

}  // namespace

Spline fit_spline(std::span<const int16_t> table) {
  const auto entry = [&](int x) { return table[static_cast<uint16_t>(x)]; };
  // The corner where a result saturates is left to the clamp.
  Spline spline;
  while (spline.low < spline.high && entry(spline.low + 1) == entry(INT16_MIN)) ++spline.low;
  while (spline.low < spline.high && entry(spline.high - 1) == entry(INT16_MAX)) --spline.high;

  std::array<Fit, cpu::kShuffled> fits;
  for (int x = spline.low; x <= spline.high; ++x) {
    const auto bits = static_cast<uint16_t>(x);
    fits[bits / kPieceSize].add(bits % kPieceSize, entry(x));
  }
  for (size_t piece = 0; piece < fits.size(); ++piece) {
    const std::array<int16_t, kTerms> coefficients = fits[piece].solve();
    for (int term = 0; term < kTerms; ++term) {
      spline.low_bytes[term][piece] = static_cast<uint8_t>(coefficients[term]);
      spline.high_bytes[term][piece] = static_cast<uint8_t>(coefficients[term] >> 8);
    }
  }
  return spline;
}

}  // namespace tenon::kernels
