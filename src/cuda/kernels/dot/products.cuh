#pragma once

#include "dot/pixels.cuh"
#include "dot/weights.cuh"
#include "math.cuh"
#include "ptx/matrices.cuh"
#include "ptx/warpgroups.cuh"

namespace tenon::cuda {

/// One warp's part of a tile: its sums, and the products that add a unit to them.
template <DotTile kTile, class T>
struct Products {
  static constexpr int kRowTiles = kTile.row_tiles;
  static constexpr int kColumnTiles = kTile.column_tiles;
  static constexpr int kSteps = kTile.steps();
  static constexpr int kRun = kTile.run();
  /// From one cell of all columns to the next.
  static constexpr int kPieceBytes = kTile.columns() * DotTile::kCellBytes;
  static constexpr int kTileBytes = 8 * DotTile::kCellBytes;

  using Rows = uint32_t[kRowTiles][4];

  SumOf<T> sums[kRowTiles][kColumnTiles][4];
  /// What the low parts of compensated operands add.
  float corrections[kRowTiles][kColumnTiles][4];
  /// The products with a tile of ones, for weights that have zero points.
  SumOf<T> row_sums[kRowTiles][4];
  /// For this lane, in bytes from the start of a patch and of a unit.
  uint32_t row_offsets[kRowTiles];
  uint32_t weight_offset;

  static int lane() { return threadIdx.x % kWarp; }
  static int first_row() { return threadIdx.x / kWarp % kTile.row_warps * kRowTiles * 16; }
  static int first_column() {
    return threadIdx.x / kWarp / kTile.row_warps % kTile.column_warps * kColumnTiles * 8;
  }
  static int depth_warp() {
    return kTile.depth_warps == 1 ? 0
                                  : threadIdx.x / (kWarp * kTile.row_warps * kTile.column_warps);
  }

  __forceinline__ Products() {
    constexpr DotTile tile = kTile;
    constexpr int kRowPitch = tile.row_pitch();
#pragma unroll
    for (int m = 0; m < kRowTiles; ++m) {
      const int row = first_row() + 16 * m + lane() % 16;
      const Pixel at = Tiles<kTile>::within(row < tile.pixels() ? row : tile.pixels() - 1);
      const int cell = (at.image * tile.y.patch() + at.y * tile.y.step()) * kRowPitch +
                       at.x * tile.pixel_pitch() + depth_warp() * tile.warp_cells();
      row_offsets[m] = cell * DotTile::kCellBytes;
      pin(row_offsets[m]);
    }
    weight_offset = depth_warp() * 2 * kSteps * kPieceBytes + first_column() * DotTile::kCellBytes;
    if (tile.warpgroups == 0) {
      weight_offset += lane() % 8 * DotTile::kCellBytes + lane() / 8 % 2 * kPieceBytes;
      if (kColumnTiles > 1) weight_offset += lane() / 16 * kTileBytes;
    }
    pin(weight_offset);
  }

  __forceinline__ void clear() {
    for_each_sum([&](int m, int n, int i) {
      sums[m][n][i] = row_sums[m][i] = 0;
      corrections[m][n][i] = 0;
    });
  }

  /// Adds the product of a patch and a unit of weights. It calls `meanwhile` once, at a time when
  /// the tensor cores have work.
  template <class Work>
  __forceinline__ void add(uint32_t patch, uint32_t weights, const Work& meanwhile) {
    if constexpr (kTile.warpgroups != 0) {
      add_by_warpgroup(patch, weights + weight_offset, meanwhile);
    } else {
      meanwhile();
#pragma unroll
      for (int step = 0; step < kSteps; ++step) {
        Rows rows;
        load_rows(rows, patch, step);
        add_step(rows, weights + weight_offset + 2 * step * kPieceBytes);
      }
    }
  }

  /// Run `index` of this lane's sums in row `lane / 4 + 8 * lower` of row tile `m`. It starts at
  /// column `run_column(index)` of the block.
  __forceinline__ Vector<SumOf<T>, kRun> run(int m, int lower, int index) const {
    Vector<SumOf<T>, kRun> values;
#pragma unroll
    for (int i = 0; i < kRun; ++i) {
      const int n = index * kRun / 2 + i / 2;
      values[i] = sums[m][n][2 * lower + i % 2];
      if constexpr (kTile.compensated != 0) {
        // An infinite operand's low part is not a number.
        if (fabsf(values[i]) < math::highest<float>())
          values[i] += corrections[m][n][2 * lower + i % 2];
      }
    }
    if constexpr (kTile.has_weight_zeros != 0) {
      constexpr int kRow = kTile.zeros_row();
      const auto zeros = WeightLoad<kTile>::template terms<int, kRun>(kRow, run_column(index));
#pragma unroll
      for (int i = 0; i < kRun; ++i) {
        values[i] = math::subtract(values[i], math::multiply(zeros.at(i), row_sums[m][2 * lower]));
      }
    }
    return values;
  }

  static int run_column(int index) { return first_column() + (4 * index + lane() % 4) * kRun; }

 private:
  template <class Visit>
  __forceinline__ static void for_each_sum(const Visit& visit) {
#pragma unroll
    for (int i = 0; i < kRowTiles * kColumnTiles * 4; ++i) {
      visit(i / 4 / kColumnTiles, i / 4 % kColumnTiles, i % 4);
    }
  }

  /// In bytes, from a window's first cell.
  static int piece_offset(int piece) {
    constexpr DotTile tile = kTile;
    constexpr int kRowPitch = tile.row_pitch();
    const int tap = piece / tile.warp_cells();
    return DotTile::kCellBytes * (tap / tile.x.inner_taps() * tile.y.dilation * kRowPitch +
                                  tile.place_in_row(tap % tile.x.inner_taps() * tile.x.dilation) +
                                  piece % tile.warp_cells());
  }

  /// Whether this lane's word of a piece lies beyond the window.
  static bool is_padding(int piece) {
    constexpr int kPieces = kTile.warp_pieces();
    return piece >= kPieces ||
           (kTile.ends_in_half_cell != 0 && (piece + 1) % kTile.x.taps == 0 && lane() % 4 >= 2);
  }

  __forceinline__ void load_rows(Rows& rows, uint32_t patch, int step) const {
    constexpr int kPieces = kTile.warp_pieces();
    const bool whole = 2 * step + 1 < kPieces;
    const int first = piece_offset(2 * step);
    const int gap = whole ? piece_offset(2 * step + 1) - first : 0;
#pragma unroll
    for (int m = 0; m < kRowTiles; ++m) {
      load_pieces(rows[m], patch + row_offsets[m] + lane() / 16 * gap + first);
      // Padding has weights of 0, which would not stop a NaN.
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if (is_padding(2 * step + i / 2)) rows[m][i] = 0;
      }
    }
  }

  __forceinline__ void add_step(const Rows& rows, uint32_t weights) {
    constexpr int kTogether = kColumnTiles > 1 ? 2 : 1;
    static_assert(kColumnTiles % kTogether == 0);
    if constexpr (kTile.has_weight_zeros != 0) {
      constexpr uint32_t kOnes = 0x01010101;
#pragma unroll
      for (int m = 0; m < kRowTiles; ++m) multiply_tile<T>(row_sums[m], rows[m], kOnes, kOnes);
    }
#pragma unroll
    for (int n = 0; n < kColumnTiles; n += kTogether) {
      uint32_t columns[2 * kTogether];
      load_pieces(columns, weights + n * kTileBytes);
#pragma unroll
      for (int i = 0; i < kTogether * kRowTiles; ++i) {
        const int m = i % kRowTiles;
        const int j = i / kRowTiles;
        add_tile(m, n + j, rows[m], columns[2 * j], columns[2 * j + 1]);
      }
    }
  }

  __forceinline__ void add_tile(int m, int n, const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
    if constexpr (!kSame<T, float>) {
      multiply_tile<T>(sums[m][n], a, b0, b1);
    } else if constexpr (kTile.compensated == 0) {
      const auto near = [](uint32_t x) { return round_to_tf32(__uint_as_float(x)); };
      multiply_tile<T>(sums[m][n], {near(a[0]), near(a[1]), near(a[2]), near(a[3])}, near(b0),
                       near(b1));
    } else {
      // The tensor cores drop the last 13 bits, which cannot overflow as rounding could. The low
      // part is what they drop, with half of its own last place added.
      const auto low = [](uint32_t x) {
        return __float_as_uint(__uint_as_float(x) - __uint_as_float(x & ~0x1FFFU)) + 0x1000U;
      };
      multiply_tile<T>(corrections[m][n], {low(a[0]), low(a[1]), low(a[2]), low(a[3])}, b0, b1);
      multiply_tile<T>(corrections[m][n], a, low(b0), low(b1));
      // They also truncate as they add, which over a long sum would be a bias.
      float part[4] = {};
      multiply_tile<T>(part, a, b0, b1);
#pragma unroll
      for (int i = 0; i < 4; ++i) sums[m][n][i] += part[i];
    }
  }

  /// The columns from tile `kFirst` on, in as few instructions as possible.
  template <int kFirst>
  __forceinline__ void start_columns(int m, const uint32_t (&a)[4], uint64_t weights) {
    constexpr int kLeft = kColumnTiles - kFirst;
    constexpr int kNow = kLeft >= 16 ? 16 : kLeft >= 8 ? 8 : kLeft >= 4 ? 4 : kLeft >= 2 ? 2 : 1;
    start_product<8 * kNow, T>(sums[m] + kFirst, a, weights + kFirst * kTileBytes / 16);
    if constexpr (kNow < kLeft) start_columns<kFirst + kNow>(m, a, weights);
  }

  /// One batch of steps runs while the rows of the next are loaded.
  template <class Work>
  __forceinline__ void add_by_warpgroup(uint32_t patch, uint32_t weights, const Work& meanwhile) {
    constexpr int kBatch = kRowTiles > 1 ? 2 : 4;
    const uint64_t descriptor = matrix_descriptor(weights, kPieceBytes, kTileBytes);
    Rows rows[2][kBatch];
    for_each_sum([&](int m, int n, int i) { pin(sums[m][n][i]); });
#pragma unroll
    for (int first = 0; first < kSteps; first += kBatch) {
      auto& batch = rows[first / kBatch % 2];
      if (first >= 2 * kBatch) wait_for_products<1>();
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        if (first + i < kSteps) load_rows(batch[i], patch, first + i);
      }
      begin_products();
#pragma unroll
      for (int i = 0; i < kBatch * kRowTiles; ++i) {
        const int step = first + i / kRowTiles;
        if (step < kSteps) {
          start_columns<0>(i % kRowTiles, batch[i / kRowTiles][i % kRowTiles],
                           descriptor + 2 * step * kPieceBytes / 16);
        }
      }
      commit_products();
      if (first == (kSteps > kBatch ? kBatch : 0)) meanwhile();
    }
    wait_for_products<0>();
    for_each_sum([&](int m, int n, int i) { pin(sums[m][n][i]); });
  }
};

}  // namespace tenon::cuda
