#include "cpu/plan/strided_map.h"

#include <hwy/cache_control.h>

#include <algorithm>

#include "base/memory.h"
#include "cpu/kernels/program.h"
#include "cpu/plan/copy.h"

namespace tenon::cpu {
namespace {

/// Scattered elements are gathered into dense arrays of this many.
constexpr int64_t kGathered = 512;
/// Shorter rows are gathered too, several at a time.
constexpr int64_t kLongRow = 256;

}  // namespace

StridedMap::StridedMap(DenseMap map, std::vector<View> views)
    : map_(std::move(map)), views_(std::move(views)) {
  const std::vector<int> order = memory_order(views_.back());
  for (View& view : views_) view = transposed(view, order);
  coalesce(views_);
  for (View& view : views_) {
    element_bytes_.push_back(static_cast<int64_t>(size_of(view.dtype)));
    if (view.rank() > 1) continue;
    view.shape.insert(view.shape.begin(), 1);
    view.strides.insert(view.strides.begin(), 0);
  }
  direct_ = views_[0].shape.back() >= kLongRow &&
            std::ranges::all_of(views_, [](const View& view) { return view.strides.back() == 1; });
}

void StridedMap::run(const void* const* inputs, void* out, Interval elements) const {
  // In place, the output's lines are in the cache anyway.
  const bool stream = direct_ && views_.back().bytes() >= kStreamingBytes &&
                      std::count(inputs, inputs + views_.size() - 1, out) == 0;
  while (!elements.empty()) {
    const Piece piece =
        piece_at(elements.begin, direct_ ? elements.size() : std::min(kGathered, elements.size()));
    run_piece(inputs, out, piece, stream);
    elements.begin += piece.rows * piece.columns;
  }
  if (stream) hwy::FlushStream();
}

StridedMap::Piece StridedMap::piece_at(int64_t element, int64_t most) const {
  const int64_t columns = views_[0].shape.back();
  const int64_t row = element / columns;
  const int64_t column = element % columns;
  if (direct_ || column > 0 || most < columns) {
    return {row, column, 1, std::min(most, columns - column)};
  }
  const int64_t period = views_[0].shape[views_[0].rank() - 2];
  return {row, 0, std::min(most / columns, period - row % period), columns};
}

void StridedMap::run_piece(const void* const* inputs, void* out, const Piece& piece,
                           bool stream) const {
  const size_t output = views_.size() - 1;
  const auto row_step = [&](size_t i) { return views_[i].strides[views_[i].rank() - 2]; };
  const auto column_step = [&](size_t i) { return views_[i].strides.back(); };
  const auto start = [&](size_t i) {
    const int64_t row = offset_of(views_[i], views_[i].rank() - 1, piece.row);
    return (row + piece.column * column_step(i)) * element_bytes_[i];
  };
  const auto is_dense = [&](size_t i) {
    return column_step(i) == 1 && (piece.rows == 1 || row_step(i) == piece.columns);
  };

  alignas(kCacheLine) std::byte gathered[kMaxInputs + 1][kGathered * sizeof(int64_t)];
  std::array<const void*, kMaxInputs> from{};
  for (size_t i = 0; i < output; ++i) {
    from[i] = static_cast<const std::byte*>(inputs[i]) + start(i);
    if (is_dense(i)) continue;
    copies_.copy({from[i],
                  gathered[i],
                  element_bytes_[i],
                  /*planes=*/{},
                  {piece.rows, row_step(i), piece.columns},
                  {piece.columns, column_step(i), 1}});
    from[i] = gathered[i];
  }

  std::byte* to = static_cast<std::byte*>(out) + start(output);
  const int64_t count = piece.rows * piece.columns;
  if (stream) return run_streamed(std::span(from).first(output), to, count);
  if (is_dense(output)) return map_.run(from.data(), {to, count});
  map_.run(from.data(), {gathered[output], count});
  copies_.copy({gathered[output],
                to,
                element_bytes_[output],
                /*planes=*/{},
                {piece.rows, piece.columns, row_step(output)},
                {piece.columns, 1, column_step(output)}});
}

void StridedMap::run_streamed(std::span<const void*> inputs, std::byte* out, int64_t count) const {
  const int64_t out_bytes = element_bytes_.back();
  const auto take = [&](int64_t elements, bool stream) {
    if (elements > 0) map_.run(inputs.data(), {out, elements, stream});
    for (size_t i = 0; i < inputs.size(); ++i) {
      inputs[i] = static_cast<const std::byte*>(inputs[i]) + elements * element_bytes_[i];
    }
    out += elements * out_bytes;
    count -= elements;
  };
  const auto to_next_line = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(out) % kCacheLine);
  take(std::min(count, to_next_line / out_bytes), false);
  take(round_down(count, kStreamedGroup), true);
  take(count, false);
}

}  // namespace tenon::cpu
