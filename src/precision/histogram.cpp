#include "precision/histogram.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tenon::precision {
namespace {

constexpr double kSteps = 255;

}  // namespace

void Histogram::add(std::span<const float> values) {
  for (const float value : values) {
    is_finite_ = is_finite_ && std::isfinite(value);
    least_ = std::min(least_, value);
    most_ = std::max(most_, value);
  }
  if (!is_finite_ || least_ == most_) return;
  widen_to(std::max(-least_, most_));
  const double bins_per_unit = kBins / (2 * reach_);
  for (const float value : values) {
    const auto bin = static_cast<int64_t>((value + reach_) * bins_per_unit);
    counts_[std::min(bin, kBins - 1)] += value != 0 ? 1 : 0;
  }
}

void Histogram::widen_to(double magnitude) {
  if (reach_ == 0) reach_ = magnitude;
  while (reach_ < magnitude) {
    std::vector<int64_t> wider(kBins);
    for (int64_t bin = 0; bin < kBins; ++bin) wider[kBins / 4 + bin / 2] += counts_[bin];
    counts_ = std::move(wider);
    reach_ *= 2;
  }
}

double Histogram::squared_error(double low, double high) const {
  const double step = (high - low) / kSteps;
  double total = 0;
  for (int64_t bin = 0; bin < kBins; ++bin) {
    const double middle = (static_cast<double>(2 * bin + 1) / kBins - 1) * reach_;
    const double excess = middle - std::clamp(middle, low, high);
    total += static_cast<double>(counts_[bin]) * (excess * excess + step * step / 12);
  }
  return total;
}

Steps Histogram::best_steps() const {
  if (least_ == most_) return {};
  // Each end in turn is tried at these shares of its extreme.
  constexpr int kShares = 64;
  double low = least_;
  double high = most_;
  for (double* end : {&high, &low}) {
    const double extreme = *end;
    double best = extreme;
    double least_error = std::numeric_limits<double>::infinity();
    for (int share = kShares; share > 0; --share) {
      *end = extreme * share / kShares;
      if (const double error = squared_error(low, high); error < least_error) {
        least_error = error;
        best = *end;
      }
    }
    *end = best;
  }
  const float scale =
      std::max(static_cast<float>((high - low) / kSteps), std::numeric_limits<float>::min());
  return {scale, static_cast<uint8_t>(std::clamp(std::round(-low / scale), 0.0, kSteps))};
}

}  // namespace tenon::precision
