#pragma once

#include "dot/products.cuh"
#include "dot/weights.cuh"
#include "ptx/clusters.cuh"

// The ways from a tile's sums to the sink. Each has `begin` and `meet`, between which the blocks of
// a cluster get ready for each other; `locate`, which reads nothing; `fetch` for the sink's
// operands; and `store`.

namespace tenon::cuda {

template <DotTile kTile, int kCount>
__forceinline__ void add_bias(Vector<float, kCount>& values, int column) {
  if constexpr (kTile.has_bias != 0) {
    const auto bias = Packed<float, kCount>::load(WeightLoad<kTile>::bias() + column);
#pragma unroll
    for (int i = 0; i < kCount; ++i) values[i] += bias.at(i);
  }
}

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
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      if (!kFetchesEarly && i + 1 < kRows) fetch_row(output, i + 1);
#pragma unroll
      for (int j = 0; j < kRuns; ++j) {
        Vector<float, kRun> values = sums.run(i / 2, i % 2, j);
        add_bias<kTile>(values, Sums::run_column(j));
        if (exists(output, i, j)) output.store(rows[i], column(j), values, fetched[i][j]);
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

/// For partial sums. Each goes to the block that owns its row, whose threads then share the work of
/// adding up and storing. The order of the sum is fixed.
template <DotTile kTile, class T, class Output>
struct SplitResults {
  using Sums = Products<kTile, T>;
  static constexpr int kBlocks = kTile.depth_blocks;
  static constexpr int kSplits = kTile.splits();
  static constexpr int kPixels = kTile.pixels();
  static constexpr int kColumns = kTile.columns();
  static constexpr int kOwned = kTile.owned_rows();
  static constexpr int kPitch = kTile.inbox_pitch();
  static constexpr int kThreads = kTile.threads();
  static constexpr int kInboxAt = kTile.inbox_at();
  static constexpr int kWidth = kOwned * kColumns <= 2 * kThreads ? 2 : 4;
  static constexpr int kShares = divide_up(kOwned * kColumns / kWidth, kThreads);

  int first_column;
  int rows[kShares];
  typename Output::template Fetched<kWidth> fetched[kShares];

  static int rank() { return blockIdx.x % kBlocks; }
  static float* inbox() { return reinterpret_cast<float*>(shared_memory() + kInboxAt); }
  static uint32_t barrier() { return WeightLoad<kTile>::barrier(kTile.weight_slots); }
  static int share_row(int share) { return (share * kThreads + threadIdx.x) / (kColumns / kWidth); }
  static int share_column(int share) {
    return (share * kThreads + threadIdx.x) % (kColumns / kWidth) * kWidth;
  }

  static void begin() {
    if constexpr (kBlocks > 1) {
      if (threadIdx.x == 0) {
        arrive_and_expect(barrier(), kSplits * divide_up(kPixels - rank(), kBlocks) * kColumns * 4);
      }
      arrive_in_cluster();
    }
  }

  static void meet() {
    if constexpr (kBlocks > 1) wait_for_cluster();
  }

  __forceinline__ void locate(const Tiles<kTile>& tiles, const Pixel& corner) {
#pragma unroll
    for (int i = 0; i < kShares; ++i) {
      rows[i] = tiles.output_row(corner, share_row(i) * kBlocks + rank());
    }
  }

  __forceinline__ void fetch(const Output& output) {
#pragma unroll
    for (int i = 0; i < kShares; ++i) {
      const int column = first_column + share_column(i);
      if (column >= output.domain.columns) rows[i] = -1;
      if (rows[i] >= 0) fetched[i] = output.template fetch<kWidth>(rows[i], column);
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
      Vector<float, kWidth> values{};
      add_bias<kTile>(values, share_column(i));
#pragma unroll
      for (int split = 0; split < kSplits; ++split) {
        const auto part = Packed<float, kWidth>::load(
            inbox() + (split * kOwned + share_row(i)) * kPitch + share_column(i));
#pragma unroll
        for (int j = 0; j < kWidth; ++j) values[j] += part.at(j);
      }
      output.store(rows[i], first_column + share_column(i), values, fetched[i]);
    }
  }

 private:
  __forceinline__ static void deliver(const Sums& sums) {
    constexpr int kRun = Sums::kRun;
    constexpr int kAtOnce = kRun < 4 ? kRun : 4;
    const int split = rank() * kTile.depth_warps + Sums::depth_warp();
#pragma unroll
    for (int i = 0; i < 2 * Sums::kRowTiles; ++i) {
      const uint32_t row = Sums::first_row() + 8 * i + Sums::lane() / 4;
      if (row >= kPixels) continue;
      float* line = inbox() + (split * kOwned + row / kBlocks) * kPitch;
#pragma unroll
      for (int j = 0; j < 2 * Sums::kColumnTiles / kRun; ++j) {
        const Vector<float, kRun> values = sums.run(i / 2, i % 2, j);
        if constexpr (kBlocks == 1) {
          Packed<float, kRun>::of(values).store(line + Sums::run_column(j));
        } else {
          const uint32_t to = address_in_block(shared_address(line), row % kBlocks);
#pragma unroll
          for (int k = 0; k < kRun; k += kAtOnce) {
            send<kAtOnce>(to + 4 * (Sums::run_column(j) + k), &values[k],
                          address_in_block(barrier(), row % kBlocks));
          }
        }
      }
    }
  }
};

}  // namespace tenon::cuda
