// Scales the rows and columns of a paired product to a mean square near 1, and finds their terms.
// All scales are powers of two, so they add no rounding.
#if defined(TENON_CPU_KERNELS_PAIRED_OPERANDS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_CPU_KERNELS_PAIRED_OPERANDS_INL_H
#undef TENON_CPU_KERNELS_PAIRED_OPERANDS_INL_H
#else
#define TENON_CPU_KERNELS_PAIRED_OPERANDS_INL_H
#endif

#include <algorithm>
#include <bit>
#include <limits>

#include "cpu/kernels/paired_dot.h"
#include "cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {

// Half of the registers hold sums, since a pair takes eight more.
inline constexpr int64_t kTileRows = kRegisters / 4;
inline constexpr PairedLayout kLayout{kLanes, kTileRows};

/// The power of two at or below `x`, within these bounds even for NaN.
HWY_INLINE Vector power_below(Vector x, float least, float most) {
  return hn::Min(hn::Max(hn::And(x, hn::Inf(kFloats)), splat(least)), splat(most));
}

/// One vector of a panel's columns. Returns false if they must not be paired.
inline bool pack_columns(const float* weights, int64_t depth, int64_t width, const float* factors,
                         float* panel) {
  Vector most = splat(0);
  for (int64_t k = 0; k < depth; ++k) most = hn::Max(most, hn::Abs(load(weights + k * width)));
  const Vector rough = power_below(most, 0x1p-100F, 0x1p90F);
  const Vector inverse = hn::Div(splat(1), rough);

  float* const steps = panel + 2 * width;
  float* to = steps;
  Vector squares = splat(0);
  Vector zeros = splat(0);
  float live = 0;
  for (int64_t k = 0; k < round_up(depth, 3); ++k, to += width) {
    Vector weight = splat(0);
    if (factors[k] != 0) {
      weight = load(weights + k * width);
      zeros = hn::IfThenElse(hn::Eq(weight, splat(0)), splat(1), zeros);
      weight = hn::Mul(hn::Mul(weight, inverse), splat(1 / factors[k]));
      ++live;
    }
    squares = hn::MulAdd(weight, weight, squares);
    store(weight, to);
  }

  const Vector size = hn::Sqrt(hn::Mul(squares, splat(2 / static_cast<float>(depth))));
  const Vector fine = power_below(size, 0x1p-20F, 0x1p32F);
  const Vector finish = hn::Div(splat(1), fine);
  Vector terms = splat(0);
  Vector large = splat(0);
  for (float* step = steps; step < to; step += 3 * width) {
    Vector three[3];
    TENON_UNROLLED(i, 3) {
      three[i] = hn::Mul(load(step + i * width), finish);
      large =
          hn::Add(large, hn::IfThenElseZero(hn::Gt(hn::Abs(three[i]), splat(0x1p-6F)), splat(1)));
      store(three[i], step + i * width);
    }
    terms = hn::NegMulAdd(three[0], three[1], terms);
  }
  const auto is_empty = hn::Eq(squares, splat(0));
  store(terms, panel);
  store(hn::IfThenZeroElse(is_empty, hn::Mul(rough, fine)), panel + width);

  // A pair's rounding error follows the whole row. A column that ignores some inputs, as in a
  // selection or a block matrix, must not feel their size.
  const auto is_dense = hn::And(hn::Eq(zeros, splat(0)), hn::Ge(large, splat(0.75F * live)));
  return hn::AllTrue(kFloats, hn::Or(is_empty, hn::And(is_dense, hn::IsFinite(squares))));
}

/// A first term of NaN marks a panel that must not be paired.
inline void pack_panel(const float* weights, int64_t depth, int64_t width, const float* factors,
                       float* panel) {
  bool in_pairs = true;
  for (int64_t column = 0; column < width; column += kLanes)
    in_pairs = pack_columns(weights + column, depth, width, factors, panel + column) && in_pairs;
  if (!in_pairs) panel[0] = std::numeric_limits<float>::quiet_NaN();
}

/// From one group of a row to its next.
inline constexpr int64_t kGroupStride = kTileRows * kLayout.group();

/// Copies rows into a tile. Its header gets their terms and, for the while, their sums of squares.
/// Returns false if one value dwarfs the rest of its row: its rounding error would drown the
/// results that give it little weight.
HWY_INLINE bool gather_tile(const DotCall& call, const float* first, int64_t depth,
                            const float* all_factors, int64_t row, float* tile) {
  const float* inputs[kTileRows];
  Vector squares[kTileRows];
  Vector terms[kTileRows];
  TENON_UNROLLED(i, kTileRows) {
    // The last tile repeats the last row.
    inputs[i] = first + call.row_offset(std::min(row + i, call.rows - 1));
    squares[i] = terms[i] = splat(0);
  }
  const int64_t padded = kLayout.padded(depth);
  float* to = tile + 2 * kTileRows;
  const auto copy_group = [&](int64_t start, const auto& get) TENON_INLINE_LAMBDA {
    TENON_UNROLLED(part, 3) {
      const int64_t k = start + part * kLanes;
      const Vector factors = load(all_factors + k);
      const Vector partners = load(all_factors + padded + k);
      TENON_UNROLLED(i, kTileRows) {
        const Vector value = hn::Mul(get(inputs[i], k), factors);
        squares[i] = hn::MulAdd(value, value, squares[i]);
        terms[i] = hn::NegMulAdd(value, hn::Mul(get(inputs[i], k + 1), partners), terms[i]);
        store(value, to + (3 * i + part) * kLanes);
      }
    }
    to += kGroupStride;
  };
  const int64_t last = padded - kLayout.group();
  for (int64_t start = 0; start < last; start += kLayout.group())
    copy_group(start,
               [](const float* from, int64_t k) TENON_INLINE_LAMBDA { return load(from + k); });
  copy_group(last, [&](const float* from, int64_t k) TENON_INLINE_LAMBDA {
    return k < depth ? load(from + k, depth - k) : splat(0);
  });
  auto dwarfs = hn::MaskFalse(kFloats);
  TENON_UNROLLED(i, kTileRows) {
    const Vector sum = hn::SumOfLanes(kFloats, squares[i]);
    dwarfs = hn::Or(dwarfs, hn::Gt(squares[i], hn::Mul(sum, splat(1 - 0x1p-10F))));
    tile[i] = hn::ReduceSum(kFloats, terms[i]);
    tile[kTileRows + i] = hn::GetLane(sum);
  }
  return hn::AllFalse(kFloats, dwarfs);
}

HWY_INLINE bool scale_tile(int64_t depth, float* tile) {
  const float* end = tile + kLayout.tile_size(depth);
  float* rows = tile + 2 * kTileRows;
  Vector inverses[kTileRows];
  const float share = 2 / static_cast<float>(depth);
  bool in_pairs = true;
  TENON_UNROLLED(i, kTileRows) {
    const float mean = tile[kTileRows + i] * share;
    // Half of the exponent, with its bias.
    const uint32_t exponent = ((std::bit_cast<uint32_t>(mean) >> 23U) + 127U) >> 1U;
    float scale = std::bit_cast<float>(exponent << 23U);
    float inverse = std::bit_cast<float>((254U - exponent) << 23U);
    if (HWY_UNLIKELY(!(mean > 0x1p-80F && mean < 0x1p80F))) {
      Vector bits = splat(0);
      for (const float* at = rows; at < end; at += kGroupStride) {
        TENON_UNROLLED(part, 3) bits = hn::Or(bits, load(at + (3 * i + part) * kLanes));
      }
      const bool is_empty = hn::AllTrue(kFloats, hn::Eq(bits, splat(0)));
      in_pairs = in_pairs && is_empty;
      // The weights were scaled up, so a huge row needs room for its sums.
      inverse = mean < 1 ? 1 : 0x1p-16F;
      scale = is_empty ? 0 : 1 / inverse;
    }
    inverses[i] = splat(inverse);
    tile[i] *= inverse * inverse;
    tile[kTileRows + i] = scale;
  }
  for (float* at = rows; at < end; at += kGroupStride) {
    TENON_UNROLLED(i, 3 * kTileRows)
    store(hn::Mul(load(at + i * kLanes), inverses[i / 3]), at + i * kLanes);
  }
  return in_pairs;
}

inline bool prepare_rows(const DotCall& call, const float* first, int64_t depth,
                         const float* factors, float* tile) {
  const int64_t size = kLayout.tile_size(depth);
  bool in_pairs = true;
  // A tile is scaled after the next has been copied, which hides the wait for its sums.
  for (int64_t row = 0; row < call.rows + kTileRows; row += kTileRows, tile += size) {
    if (row < call.rows) in_pairs = gather_tile(call, first, depth, factors, row, tile) && in_pairs;
    if (row > 0) in_pairs = scale_tile(depth, tile - size) && in_pairs;
  }
  return in_pairs;
}

}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
