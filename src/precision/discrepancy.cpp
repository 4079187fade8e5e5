#include "precision/discrepancy.h"

#include <cmath>
#include <limits>
#include <optional>

#include "graph/reference/arrays.h"

namespace tenon::precision {
namespace {

// A channel is small if its norm is under this share of the largest. Box coordinates in pixels are
// hundreds of times the scores, and channels that mean the same seldom differ so much.
constexpr double kSmall = 1.0 / 32;
// Fewer elements say little about a channel's size.
constexpr int64_t kFewestElements = 64;

/// The second axis or the last, whichever is shorter, if the tensor has channels.
std::optional<int> channel_axis(const Tensor& tensor) {
  if (tensor.rank() < 2) return std::nullopt;
  const int axis = tensor.shape()[1] <= tensor.shape().back() ? 1 : tensor.rank() - 1;
  return tensor.size() >= kFewestElements * tensor.shape()[axis] ? std::optional(axis)
                                                                 : std::nullopt;
}

}  // namespace

void Discrepancy::add(const Tensor& actual, const Tensor& expected, bool by_channels) {
  shapes_differ_ = shapes_differ_ || actual.shape() != expected.shape();
  if (shapes_differ_ || expected.size() == 0) return;
  const std::optional<int> axis = by_channels ? channel_axis(expected) : std::nullopt;
  std::vector<Squares> channels(axis ? expected.shape()[*axis] : 1);
  const int64_t run = reference::count_from(expected.shape(), axis ? *axis + 1 : 0);

  const std::array wide{reference::cast(actual, DType::f64), reference::cast(expected, DType::f64)};
  const std::span<const double> got = wide[0].values<double>();
  const std::span<const double> wanted = wide[1].values<double>();
  for (int64_t first = 0; first < expected.size(); first += run) {
    Squares& channel = channels[first / run % channels.size()];
    for (int64_t i = first; i < first + run; ++i) {
      if (std::isfinite(got[i]) && std::isfinite(wanted[i])) {
        channel.difference += (got[i] - wanted[i]) * (got[i] - wanted[i]);
        channel.expected += wanted[i] * wanted[i];
      } else if (got[i] != wanted[i]) {
        ++non_finite_;
      }
    }
  }

  const double largest = std::ranges::max(channels, {}, &Squares::expected).expected;
  for (const Squares& channel : channels) {
    Squares& group = groups_[channel.expected < kSmall * kSmall * largest ? 1 : 0];
    group.difference += channel.difference;
    group.expected += channel.expected;
  }
}

double Discrepancy::error() const {
  if (shapes_differ_ || non_finite_ > 0) return std::numeric_limits<double>::infinity();
  // Channels that are all but empty, as those of classes that no sample shows, are measured against
  // this share of the large ones' squares.
  constexpr double kLeastShare = 1e-10;
  const double least = kLeastShare * groups_[0].expected;
  double worst = 0;
  for (const auto& [difference, expected] : groups_) {
    if (difference > 0) worst = std::max(worst, std::sqrt(difference / std::max(expected, least)));
  }
  return worst;
}

}  // namespace tenon::precision
