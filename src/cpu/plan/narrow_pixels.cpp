#include "cpu/plan/narrow_pixels.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <span>
#include <utility>

#include "cpu/kernels/resize.h"

namespace tenon::cpu {
namespace {

/// Makes the indices count from a window of their own number, if one holds them all.
std::optional<int32_t> move_into_window(std::span<int32_t> indices, int64_t input_floats) {
  const auto [least, most] = std::ranges::minmax(indices);
  const auto window =
      static_cast<int32_t>(std::min<int64_t>(least, input_floats - std::ssize(indices)));
  if (window < 0 || most - window >= std::ssize(indices)) return std::nullopt;
  for (int32_t& index : indices) index -= window;
  return window;
}

}  // namespace

std::optional<ElementTables> element_tables(const Resampling& table, int64_t channels,
                                            int64_t input_floats, int64_t lanes) {
  const int64_t floats = std::ssize(table.indices) / table.taps * channels;
  ElementTables result;
  // Taps repeat with the ratio of the sizes, and keeping each pattern once leaves L1 to the rows.
  std::map<std::pair<std::vector<int32_t>, std::vector<float>>, int32_t> known;
  std::pair pattern(std::vector<int32_t>(table.taps * lanes),
                    std::vector<float>(table.taps * lanes));
  auto& [indices, weights] = pattern;
  for (int64_t first = 0; first < floats; first += lanes) {
    for (int64_t lane = 0; lane < lanes; ++lane) {
      // Lanes beyond the row repeat its last element.
      const auto [pixel, channel] = std::div(std::min(first + lane, floats - 1), channels);
      for (int64_t tap = 0; tap < table.taps; ++tap) {
        const int64_t source = pixel * table.taps + tap;
        indices[tap * lanes + lane] =
            static_cast<int32_t>(table.indices[source] * channels + channel);
        weights[tap * lanes + lane] = table.weights[source];
      }
    }
    for (int64_t start = 0; start < std::ssize(indices); start += lanes) {
      const auto window = move_into_window(std::span(indices).subspan(start, lanes), input_floats);
      if (!window) return std::nullopt;
      result.windows.push_back(*window);
    }
    const auto [place, is_new] =
        known.try_emplace(pattern, static_cast<int32_t>(result.indices.size()));
    result.patterns.push_back(place->second);
    if (!is_new) continue;
    result.indices.insert(result.indices.end(), indices.begin(), indices.end());
    result.weights.insert(result.weights.end(), weights.begin(), weights.end());
  }
  return result;
}

NeighbourTables neighbour_tables(const Resampling& table, int64_t channels, int64_t input_elements,
                                 bool bytes) {
  NeighbourTables result;
  if (table.taps != 2 || channels > kNeighbourLanes || input_elements > INT32_MAX) return result;
  const int64_t width = std::ssize(table.indices) / 2;
  for (int64_t x = 0; x < width; ++x) {
    const int64_t offset = table.indices[2 * x] * channels;
    const int32_t distance = table.indices[2 * x + 1] - table.indices[2 * x];
    const bool reads_inside = offset + neighbour_reach(channels, bytes) <= input_elements;
    const bool writes_inside = channels == 1 || (width - x) * channels >= kNeighbourLanes;
    if (distance < 0 || distance > 1 || !reads_inside || !writes_inside) break;
    const float left = table.weights[2 * x];
    const float right = table.weights[2 * x + 1];
    result.offsets.push_back(static_cast<int32_t>(offset));
    result.left_weights.push_back(distance == 0 ? left + right : left);
    result.right_weights.push_back(distance == 0 ? 0 : right);
  }
  return result;
}

}  // namespace tenon::cpu
