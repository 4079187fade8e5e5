#pragma once

#include "attention_sizes.h"
#include "cells.cuh"
#include "folds.cuh"
#include "ptx/matrices.cuh"

// Attention with a running softmax, so that scores never leave registers.
//
// Operands go from global memory straight to the tensor cores' registers, 16 bytes a lane. That
// needs no shared memory and no barrier, because a product does not care in which order it meets
// the depth, nor which output column is which, as long as both sides agree. Throughout, lane
// 4 * r + q is as in ptx/matrices.cuh.

namespace tenon::cuda {

/// One matrix of an operand. What lies outside it reads as 0.
template <class T>
struct Head {
  const T* data;
  AttentionStrides strides;
  int rows;
  int columns;

  template <int kCount>
  __forceinline__ Packed<T, kCount> load(int row, int column) const {
    const Matrix<const T, 1> matrix{data, strides.column, strides.width, {strides.row}};
    const Place<1> place{{row}, column, columns - column};
    Vector<T, kCount> elements{};
    if (row >= rows || column >= columns) return Packed<T, kCount>::of(elements);
    const T* from = matrix.address(place);
    if (strides.width >= kCount) return Packed<T, kCount>::load(from);
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      if (i < place.left) elements[i] = from[i * strides.column];
    }
    return Packed<T, kCount>::of(elements);
  }
};

/// The bits of a float, as the sum of two numbers that the tensor cores take nearly whole.
struct SplitFloat {
  uint32_t high;
  uint32_t low;

  explicit SplitFloat(uint32_t bits)
      : high((bits + 0x1000U) & 0xFFFFE000U),
        low(__float_as_uint(__uint_as_float(bits) - __uint_as_float(high))) {}
};

/// One warp's work on its queries. `T` is the type of the queries, keys and values.
template <AttentionTile kTile, class T>
class RunningAttention {
 public:
  __forceinline__ RunningAttention(const Head<T>& queries, int first_query)
      : first_query_(first_query) {
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      load_row(queries_[row], queries, first_query + 8 * row + r());
      greatest_[row] = math::lowest<float>();
    }
  }

  /// Takes in the `kTile.keys` keys from `first_key`, as far as they exist.
  template <class Mask>
  __forceinline__ void add(const Head<T>& keys, const Head<T>& values, const Head<Mask>& mask,
                           int first_key, int first_column, float scale) {
    Slab key_rows[kKeyTiles][kTile.slabs];
    Packed<T, kTile.run> value_rows[kKeyTiles][2];
    Packed<Mask, 2> mask_pairs[kRows][kKeyTiles];
#pragma unroll
    for (int tile = 0; tile < kKeyTiles; ++tile) {
      load_row(key_rows[tile], keys, first_key + 8 * tile + r());
    }
#pragma unroll
    for (int tile = 0; tile < kKeyTiles; ++tile) {
      const int key = first_key + 8 * tile + 2 * q();
      const int column = first_column + kTile.run * r();
      value_rows[tile][0] = values.template load<kTile.run>(key, column);
      value_rows[tile][1] = values.template load<kTile.run>(key + 1, column);
#pragma unroll
      for (int row = 0; row < (kTile.masked ? kRows : 0); ++row) {
        mask_pairs[row][tile] = mask.template load<2>(first_query_ + 8 * row + r(), key);
      }
    }

#pragma unroll
    for (int query_tile = 0; query_tile < kTile.query_tiles; ++query_tile) {
      float scores[kKeyTiles][4] = {};
      score(scores, query_tile, key_rows);
#pragma unroll
      for (int i = 0; i < 4 * kKeyTiles; ++i) {
        float& one = scores[i / 4][i % 4];
        one *= scale;
        if (kTile.masked) one += mask_pairs[2 * query_tile + i / 2 % 2][i / 4].at(i % 2);
        if (first_key + i / 4 * 8 + 2 * q() + i % 2 >= keys.rows) one = math::lowest<float>();
      }
      weigh(scores, query_tile, 0);
      weigh(scores, query_tile, 1);
      mix(scores, query_tile, value_rows);
    }
  }

  /// Writes `floats_per_query` for each of the warp's queries.
  __forceinline__ void leave(float* table) const {
    constexpr int kPiece = kTile.run < 4 ? kTile.run : 4;
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      float* to = table + (8 * row + r()) * floats_per_query(kTile);
#pragma unroll
      for (int first = 0; first < 2 * kTile.run; first += kPiece) {
        Vector<float, kPiece> piece;
#pragma unroll
        for (int i = 0; i < kPiece; ++i) {
          piece[i] = sums_[row / 2][first % kTile.run + i][row % 2 * 2 + first / kTile.run];
        }
        Packed<float, kPiece>::of(piece).store(to + 2 * kTile.run * q() + first);
      }
      const float total = fold_lanes<fold::Sum<float>, 4>(totals_[row]);
      if (q() == 0) Packed<float, 2>::of({greatest_[row], total}).store(to + 8 * kTile.run);
    }
  }

  /// What is taken off the scores. While every key is masked, their weights must stay 0.
  static float level(float greatest) { return greatest == math::lowest<float>() ? 0 : greatest; }

 private:
  static constexpr int kRows = 2 * kTile.query_tiles;
  static constexpr int kKeyTiles = kTile.keys / 8;
  static constexpr int kPerLane = 16 / sizeof(T);
  using Slab = Vector<uint32_t, 4>;

  static int r() { return threadIdx.x % kWarp / 4; }
  static int q() { return threadIdx.x % 4; }

  __forceinline__ static void load_row(Slab (&slabs)[kTile.slabs], const Head<T>& head, int row) {
#pragma unroll
    for (int slab = 0; slab < kTile.slabs; ++slab) {
      slabs[slab] = bit_cast<Slab>(head.template load<kPerLane>(row, (4 * slab + q()) * kPerLane));
    }
  }

  __forceinline__ static void multiply(float (&sums)[4], const uint32_t (&a)[4], uint32_t b0,
                                       uint32_t b1) {
    if constexpr (kSame<T, float>) {
      const SplitFloat a0(a[0]), a1(a[1]), a2(a[2]), a3(a[3]), first(b0), second(b1);
      const uint32_t high[4] = {a0.high, a1.high, a2.high, a3.high};
      if constexpr (kTile.accurate) {
        // Tensor cores truncate as they add, which over a long sum becomes a bias.
        float terms[4] = {};
        const uint32_t low[4] = {a0.low, a1.low, a2.low, a3.low};
        multiply_tile<T>(terms, low, first.high, second.high);
        multiply_tile<T>(terms, high, first.low, second.low);
        multiply_tile<T>(terms, high, first.high, second.high);
#pragma unroll
        for (int i = 0; i < 4; ++i) sums[i] += terms[i];
      } else {
        multiply_tile<T>(sums, high, first.high, second.high);
      }
    } else {
      multiply_tile<T>(sums, a, b0, b1);
    }
  }

  __forceinline__ void score(float (&scores)[kKeyTiles][4], int query_tile,
                             const Slab (&keys)[kKeyTiles][kTile.slabs]) const {
#pragma unroll
    for (int step = 0; step < 2 * kTile.slabs; ++step) {
      const int slab = step / 2;
      const int word = step % 2 * 2;
      const Slab& upper = queries_[2 * query_tile][slab];
      const Slab& lower = queries_[2 * query_tile + 1][slab];
      const uint32_t a[4] = {upper[word], lower[word], upper[word + 1], lower[word + 1]};
#pragma unroll
      for (int tile = 0; tile < kKeyTiles; ++tile) {
        multiply(scores[tile], a, keys[tile][slab][word], keys[tile][slab][word + 1]);
      }
    }
  }

  /// Turns the scores of the upper or lower 8 queries into weights, and brings what those have
  /// gathered so far to the same level.
  __forceinline__ void weigh(float (&scores)[kKeyTiles][4], int query_tile, int lower) {
    const int row = 2 * query_tile + lower;
    float greatest = greatest_[row];
#pragma unroll
    for (int i = 0; i < 2 * kKeyTiles; ++i) {
      greatest = fmaxf(greatest, scores[i / 2][2 * lower + i % 2]);
    }
    greatest = fold_lanes<fold::Maximum<float>, 4>(greatest);
    const float fading = math::rough::exp(greatest_[row] - level(greatest));
    greatest_[row] = greatest;
    totals_[row] *= fading;
#pragma unroll
    for (int i = 0; i < 2 * kTile.run; ++i) sums_[query_tile][i / 2][2 * lower + i % 2] *= fading;
#pragma unroll
    for (int i = 0; i < 2 * kKeyTiles; ++i) {
      float& one = scores[i / 2][2 * lower + i % 2];
      one = math::rough::exp(one - level(greatest));
      totals_[row] += one;
    }
  }

  /// Column n of the output's tile `column` is column n * `kTile.run` + `column` of the values.
  __forceinline__ void mix(const float (&weights)[kKeyTiles][4], int query_tile,
                           const Packed<T, kTile.run> (&values)[kKeyTiles][2]) {
#pragma unroll
    for (int tile = 0; tile < kKeyTiles; tile += kShortFloat<T> ? 2 : 1) {
      uint32_t a[4];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if constexpr (kShortFloat<T>) {
          const float* pair = &weights[tile + i / 2][i % 2 * 2];
          a[i] = round_pair<T>(pair[0], pair[1]);
        } else {
          a[i] = __float_as_uint(weights[tile][i % 2 * 2 + i / 2]);
        }
      }
#pragma unroll
      for (int column = 0; column < kTile.run; ++column) {
        uint32_t b[2];
#pragma unroll
        for (int i = 0; i < 2; ++i) {
          if constexpr (kShortFloat<T>) {
            b[i] = __byte_perm(values[tile + i][0].words[column / 2],
                               values[tile + i][1].words[column / 2],
                               column % 2 == 0 ? 0x5410 : 0x7632);
          } else {
            b[i] = __float_as_uint(values[tile][i].words[column]);
          }
        }
        multiply(sums_[query_tile][column], a, b[0], b[1]);
      }
    }
  }

  int first_query_;
  Slab queries_[kRows][kTile.slabs];
  float sums_[kTile.query_tiles][kTile.run][4] = {};
  float greatest_[kRows];
  /// Of this lane's keys alone.
  float totals_[kRows] = {};
};

/// Some columns of one query's result, from the rows that the warps left for it.
template <AttentionTile kTile, class Running, int kCount>
__forceinline__ Vector<float, kCount> join_warps(const float* row, int pitch, int column) {
  Packed<float, 2> statistics[kTile.key_warps];
  float greatest = math::lowest<float>();
#pragma unroll
  for (int warp = 0; warp < kTile.key_warps; ++warp) {
    statistics[warp] = Packed<float, 2>::load(row + warp * pitch + 8 * kTile.run);
    greatest = fmaxf(greatest, statistics[warp].at(0));
  }
  Vector<float, kCount> results{};
  float total = 0;
#pragma unroll
  for (int warp = 0; warp < kTile.key_warps; ++warp) {
    const float factor = math::rough::exp(statistics[warp].at(0) - Running::level(greatest));
    const auto sums = Packed<float, kCount>::load(row + warp * pitch + column);
    total += factor * statistics[warp].at(1);
#pragma unroll
    for (int i = 0; i < kCount; ++i) results[i] += factor * sums.at(i);
  }
#pragma unroll
  for (int i = 0; i < kCount; ++i) results[i] *= quick_reciprocal(total);
  return results;
}

/// `axes` are the batch's, innermost first. Without a mask, anything may stand in its place.
template <AttentionTile kTile, class T, class Mask, class Output, class... Axes>
__forceinline__ void attend(const Turn& turn, const T* queries, const AttentionStrides& of_queries,
                            const T* keys, const AttentionStrides& of_keys, const T* values,
                            const AttentionStrides& of_values, const Mask* mask,
                            const AttentionStrides& of_mask, const Output& output, float scale,
                            const AttentionSizes& sizes, const Axes&... axes) {
  using Running = RunningAttention<kTile, T>;
  constexpr int kWarpQueries = 16 * kTile.query_tiles;
  constexpr int kQueries = kWarpQueries * kTile.query_warps;
  constexpr int kColumns = 8 * kTile.run;
  constexpr int kPitch = floats_per_query(kTile);
  const int columns = output.domain.columns;
  int head = static_cast<int>(blockIdx.x);
  const int first_column = take_position(head, divide_up(columns, kColumns)) * kColumns;
  const int first_query = take_position(head, divide_up(sizes.queries, kQueries)) * kQueries;
  int rest = head;
  [[maybe_unused]] const auto advance = [&](const AttentionAxis& axis) {
    const int position = take_position(rest, axis.size);
    queries += position * axis.queries;
    keys += position * axis.keys;
    values += position * axis.values;
    mask += position * axis.mask;
  };
  (advance(axes), ...);
  const int warp = static_cast<int>(threadIdx.x / kWarp);
  int key_warp = warp;
  const int query_warp = take_position(key_warp, kTile.query_warps);
  turn.wait();

  Running running({queries, of_queries, sizes.queries, sizes.depth},
                  first_query + query_warp * kWarpQueries);
  const int rounds = divide_up(sizes.keys, kTile.key_warps * kTile.keys);
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
    running.add({keys, of_keys, sizes.keys, sizes.depth}, {values, of_values, sizes.keys, columns},
                Head<Mask>{mask, of_mask, sizes.queries, sizes.keys},
                (round * kTile.key_warps + key_warp) * kTile.keys, first_column, scale);
  }
  auto* table = reinterpret_cast<float*>(shared_memory());
  running.leave(table + warp * kWarpQueries * kPitch);
  __syncthreads();

  constexpr int kThreads = kWarp * kTile.query_warps * kTile.key_warps;
  constexpr int kCount = kQueries * kColumns > 4 * kThreads ? 8 : 4;
#pragma unroll 1
  for (int cell = static_cast<int>(threadIdx.x); cell < kQueries * kColumns / kCount;
       cell += kThreads) {
    int query = cell;
    const int column = take_position(query, kColumns / kCount) * kCount;
    if (first_query + query >= sizes.queries || first_column + column >= columns) continue;
    const auto results =
        join_warps<kTile, Running, kCount>(table + query * kPitch, kQueries * kPitch, column);
    output.store(head * sizes.queries + first_query + query, first_column + column,
                 sizes.keys == 0 ? Vector<float, kCount>{} : results);
  }
}

}  // namespace tenon::cuda
