#include "cpu/plan/shuffled_map.h"

#include <algorithm>
#include <bit>
#include <climits>
#include <cstring>

namespace tenon::cpu {
namespace {

using Segment = std::span<const uint8_t, kShuffled>;

Segment segment_of(const ByteTable& entries, size_t number) {
  return std::span(entries).subspan(number * kShuffled).first<kShuffled>();
}

SegmentedTable segmented(const ByteTable& entries) {
  SegmentedTable table;
  for (int segment = 0; segment < kShuffled; ++segment) {
    const Segment own = segment_of(entries, segment);
    ShuffledBytes shape;
    std::ranges::transform(own, shape.begin(), [&](uint8_t entry) { return entry - own[0]; });
    const std::span known = std::span(table.shapes).first(table.shape_count);
    const auto number = std::ranges::find(known, shape) - known.begin();
    if (number == table.shape_count) table.shapes[table.shape_count++] = shape;
    table.bases[segment] = own[0];
    table.moves[segment] = static_cast<uint8_t>((number - segment) * kShuffled);
  }
  if (table.shape_count > SegmentedTable::kMostShared) {
    table = {.shape_count = kShuffled};
    std::memcpy(&table.shapes, &entries, sizeof(table.shapes));
  }
  for (int number = table.shape_count - 1; number > 0; --number) {
    if (number % SegmentedTable::kChain == 0) continue;
    ShuffledBytes& shape = table.shapes[number];
    std::ranges::transform(shape, table.shapes[number - 1], shape.begin(), std::bit_xor());
  }
  return table;
}

/// A line that touches a segment from below.
struct Line {
  uint8_t slope = 0;
  uint8_t base = 0;
  /// How far the segment gets above it.
  int most_rest = 0;
};

Line line_under(Segment entries, uint8_t slope) {
  int low = 0;
  int high = 0;
  for (int place = 0; place < kShuffled; ++place) {
    const auto above =
        static_cast<int8_t>(entries[place] - entries[0] - SlopedTable::rise(slope, place));
    low = std::min<int>(low, above);
    high = std::max<int>(high, above);
  }
  return {slope, static_cast<uint8_t>(entries[0] + low), high - low};
}

Line closest_line(Segment entries) {
  // A slope that is further from the chord's misses an end by more than a bit of rest could mend.
  constexpr int kMostTurn = 3;
  const auto rise = static_cast<int8_t>(entries.back() - entries.front());
  const int chord = (rise << SlopedTable::kFractionBits) / (kShuffled - 1);
  Line best{.most_rest = INT_MAX};
  for (int slope = chord - kMostTurn; slope <= chord + kMostTurn; ++slope) {
    best = std::ranges::min(best, line_under(entries, static_cast<uint8_t>(slope)), {},
                            &Line::most_rest);
  }
  return best;
}

template <class Table>
DenseMap map_of(void (*kernel)(const Table&, const void*, Results), const Table& table) {
  return {[=](const void* const* inputs, Results out) { kernel(table, inputs[0], out); }, 0.3};
}

}  // namespace

std::optional<SlopedTable> sloped(const ByteTable& entries) {
  SlopedTable table;
  for (int segment = 0; segment < kShuffled; ++segment) {
    const Segment own = segment_of(entries, segment);
    const auto [slope, base, most_rest] = closest_line(own);
    table.plane_count = std::max(table.plane_count, std::bit_width<unsigned>(most_rest));
    if (table.plane_count > SlopedTable::kMostPlanes) return std::nullopt;
    table.slopes[segment] = slope;
    table.bases[segment] = base;
    for (int place = 0; place < kShuffled; ++place) {
      const int rest = own[place] - base - SlopedTable::rise(slope, place);
      for (int plane = 0; plane < table.plane_count; ++plane) {
        table.planes[plane][segment / 8][place] |= (rest >> plane & 1) << segment % 8;
      }
    }
  }
  return table;
}

std::optional<DenseMap> map_by_shuffles(const ByteTable& entries) {
  const ByteTableKernels kernels = byte_table_kernels();
  if (kernels.whole != nullptr) return map_of(kernels.whole, entries);
  if (kernels.segments == nullptr) return std::nullopt;
  const SegmentedTable segments = segmented(entries);
  // Lines with one plane take as many instructions as five shapes, and with two as nine.
  if (const auto lines = sloped(entries); lines && segments.shape_count > 4 * lines->plane_count) {
    return map_of(kernels.slopes, *lines);
  }
  return map_of(kernels.segments, segments);
}

}  // namespace tenon::cpu
