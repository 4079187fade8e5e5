#pragma once

#include "dot/products.cuh"
#include "dot/weights.cuh"
#include "ptx/clusters.cuh"

// The ways from a tile's sums to the sink. Each has `begin` and `meet`, between which the blocks of
// a cluster get ready for each other; `locate`, which reads nothing; `fetch` for the sink's
// operands; and `store`.

namespace tenon::cuda {

/// Makes whole sums what the sink takes, for a run of the block's columns.
template <DotTile kTile, class T>
struct Terms {
  static constexpr int kRun = kTile.run();
  static constexpr int kScalesRow = kTile.scales_row();
  using Values = Vector<typename Either<kTile.rescales != 0, float, SumOf<T>>::Type, kRun>;

  Packed<SumOf<T>, kRun> bias;
  Packed<float, kRun> scales;
  Packed<float, kRun> shifts;

  __forceinline__ explicit Terms(int column) {
    using Load = WeightLoad<kTile>;
    if constexpr (kTile.has_bias != 0) bias = Load::template terms<SumOf<T>, kRun>(0, column);
    if constexpr (kTile.rescales != 0) {
      scales = Load::template terms<float, kRun>(kScalesRow, column);
      shifts = Load::template terms<float, kRun>(kScalesRow + 1, column);
    }
  }

  __forceinline__ Values apply(const Vector<SumOf<T>, kRun>& sums) const {
    Values values;
#pragma unroll
    for (int i = 0; i < kRun; ++i) {
      values[i] = kTile.has_bias != 0 ? math::add(sums[i], bias.at(i)) : sums[i];
      if constexpr (kTile.rescales != 0) values[i] = fmaf(values[i], scales.at(i), shifts.at(i));
    }
    return values;
  }
};

/// For whole sums: each thread stores its own, straight from its registers.
template <DotTile kTile, class T, class Output>
struct DirectResults {
  using Sums = Products<kTile, T>;
  static constexpr int kRun = Sums::kRun;
  static constexpr int kRows = 2 * Sums::kRowTiles;
  static constexpr int kRuns = 2 * Sums::kColumnTiles / kRun;
  using Fetched = typename Output::template Fetched<kRun>;
  /// Whether there are registers to hold the operands during the products.
  static constexpr bool kFetchesEarly =
      kRows * kRuns * (sizeof(Fetched) / 4 + kRun * (1 + kTile.compensated)) <= 96;

  int first_column;
  int rows[kRows];
  Fetched fetched[kRows][kRuns];

  static void begin() {}
  static void meet() {}

  __forceinline__ void locate(const Tiles<kTile>& tiles, const Pixel& corner) {
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      rows[i] = tiles.output_row(corner, Sums::first_row() + 8 * i + Sums::lane() / 4);
    }
  }

  __forceinline__ void fetch(const Output& output) {
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      if (kFetchesEarly) fetch_row(output, i);
    }
  }

  __forceinline__ void store(const Output& output, const Sums& sums) {
    if (!kFetchesEarly) fetch_row(output, 0);
    typename Terms<kTile, T>::Values values[kRows][kRuns];
#pragma unroll
    for (int j = 0; j < kRuns; ++j) {
      const Terms<kTile, T> terms(Sums::run_column(j));
#pragma unroll
      for (int i = 0; i < kRows; ++i) values[i][j] = terms.apply(sums.run(i / 2, i % 2, j));
    }
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      if (!kFetchesEarly && i + 1 < kRows) fetch_row(output, i + 1);
#pragma unroll
      for (int j = 0; j < kRuns; ++j) {
        if (exists(output, i, j)) output.store(rows[i], column(j), values[i][j], fetched[i][j]);
      }
    }
  }

 private:
  int column(int run) const { return first_column + Sums::run_column(run); }

  bool exists(const Output& output, int row, int run) const {
    constexpr int kColumns = kTile.columns();
    return rows[row] >= 0 &&
           (output.domain.columns % kColumns == 0 || column(run) < output.domain.columns);
  }

  __forceinline__ void fetch_row(const Output& output, int i) {
#pragma unroll
    for (int j = 0; j < kRuns; ++j) {
      if (exists(output, i, j)) fetched[i][j] = output.template fetch<kRun>(rows[i], column(j));
    }
  }
};

/// For partial sums. Each parcel goes to the block that owns it, whose warps then share the work of
/// adding up and storing. The order of the sum is fixed.
template <DotTile kTile, class T, class Output>
struct SplitResults {
  using Sums = Products<kTile, T>;
  static constexpr int kRun = Sums::kRun;
  /// A lane's run moves in parts of this many, so that a warp's part is contiguous.
  static constexpr int kPart = kRun < 4 ? kRun : 4;
  static constexpr int kBlocks = kTile.depth_blocks;
  static constexpr int kSplits = kTile.splits();
  static constexpr int kParcels = kTile.parcels();
  static constexpr int kAcross = kTile.parcels_across();
  static constexpr int kOwned = kTile.owned_parcels();
  static constexpr int kParcelBytes = kTile.parcel_bytes();
  static constexpr int kWarps = kTile.threads() / kWarp;
  static constexpr int kInboxAt = kTile.inbox_at();
  static constexpr int kShares = divide_up(kOwned, kWarps);

  int first_column;
  int rows[kShares];
  typename Output::template Fetched<kRun> fetched[kShares];

  static void begin() {
    if constexpr (kBlocks > 1) {
      const int parcels = divide_up(kParcels - rank(), kBlocks);
      if (threadIdx.x == 0) arrive_and_expect(barrier(), kSplits * parcels * kParcelBytes);
      arrive_in_cluster();
    }
  }

  static void meet() {
    if constexpr (kBlocks > 1) wait_for_cluster();
  }

  __forceinline__ void locate(const Tiles<kTile>& tiles, const Pixel& corner) {
#pragma unroll
    for (int i = 0; i < kShares; ++i) {
      rows[i] = tiles.output_row(corner, parcel(i) / kAcross * 8 + Sums::lane() / 4);
    }
  }

  __forceinline__ void fetch(const Output& output) {
#pragma unroll
    for (int i = 0; i < kShares; ++i) {
      if (first_column + column(i) >= output.domain.columns) rows[i] = -1;
      if (rows[i] >= 0) fetched[i] = output.template fetch<kRun>(rows[i], first_column + column(i));
    }
  }

  __forceinline__ void store(const Output& output, const Sums& sums) {
    deliver(sums);
    if constexpr (kBlocks > 1) {
      wait_for_barrier(barrier(), 0);
    } else {
      __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < kShares; ++i) {
      if (rows[i] < 0) continue;
      Vector<SumOf<T>, kRun> values;
#pragma unroll
      for (int index = 0; index < kSplits * kRun; index += kPart) {
        const auto part =
            Packed<SumOf<T>, kPart>::load(place(index / kRun, owned(i), index % kRun));
#pragma unroll
        for (int j = 0; j < kPart; ++j) {
          SumOf<T>& value = values[index % kRun + j];
          value = index < kRun ? part.at(j) : math::add(value, part.at(j));
        }
      }
      output.store(rows[i], first_column + column(i), Terms<kTile, T>(column(i)).apply(values),
                   fetched[i]);
    }
  }

 private:
  static int rank() { return blockIdx.x % kBlocks; }
  static uint32_t barrier() { return WeightLoad<kTile>::barrier(kTile.weight_slots); }
  /// A share of this warp, counted among the block's parcels and among all.
  static uint32_t owned(int share) { return share * kWarps + threadIdx.x / kWarp; }
  static uint32_t parcel(int share) { return owned(share) * kBlocks + rank(); }
  static int column(int share) { return (parcel(share) % kAcross * 4 + Sums::lane() % 4) * kRun; }

  /// Of the part of this lane's run that starts at `first`.
  static char* place(int split, int owned, int first) {
    return shared_memory() + kInboxAt + (split * kOwned + owned) * kParcelBytes +
           4 * (first * kWarp + Sums::lane() * kPart);
  }

  __forceinline__ static void deliver(const Sums& sums) {
    const int split = rank() * kTile.depth_warps + Sums::depth_warp();
#pragma unroll
    for (int i = 0; i < 2 * Sums::kRowTiles; ++i) {
#pragma unroll
      for (int j = 0; j < 2 * Sums::kColumnTiles / kRun; ++j) {
        const uint32_t parcel =
            (Sums::first_row() / 8 + i) * kAcross + Sums::first_column() / (4 * kRun) + j;
        if (parcel >= kParcels) continue;
        const auto values = bit_cast<Vector<float, kRun>>(sums.run(i / 2, i % 2, j));
#pragma unroll
        for (int first = 0; first < kRun; first += kPart) {
          char* to = place(split, parcel / kBlocks, first);
          if constexpr (kBlocks == 1) {
            Packed<float, kPart>::load(&values[first]).store(to);
          } else {
            send<kPart>(address_in_block(shared_address(to), parcel % kBlocks), &values[first],
                        address_in_block(barrier(), parcel % kBlocks));
          }
        }
      }
    }
  }
};

}  // namespace tenon::cuda
