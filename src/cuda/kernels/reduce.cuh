#pragma once

#include "lines.cuh"
#include "ptx/clusters.cuh"
#include "ptx/copies.cuh"

namespace tenon::cuda {

/// Brings `kLines` floats from each block of a cluster to its first, where they are combined in a
/// fixed order. Every thread calls `open`, and later `deliver`.
template <class Fold, int kBlocks, int kLines>
struct Inbox {
  uint64_t barrier;
  float states[kBlocks][kLines];

  void open(int block) {
    if (block == 0 && threadIdx.x == 0) {
      initialize_barrier(shared_address(&barrier), 1);
      arrive_and_expect(shared_address(&barrier), sizeof(states));
      publish_barriers();
    }
    __syncwarp();
    arrive_in_cluster();
    wait_for_cluster();
  }

  /// One thread of each block holds each line. Returns whether this one now has its total.
  bool deliver(int block, int line, bool holds, float& state) {
    if (!holds) return false;
    send<1>(address_in_block(shared_address(&states[block][line]), 0), &state,
            address_in_block(shared_address(&barrier), 0));
    if (block != 0) return false;
    wait_for_barrier(shared_address(&barrier), 0);
#pragma unroll
    for (int other = 1; other < kBlocks; ++other) state = Fold::combine(state, states[other][line]);
    return true;
  }
};

/// Folds the items `first`, `first + step`, ... by column, with `kBatch` loads in flight.
template <class Fold, int kBatch, LineTeam kTeam, class Input>
__forceinline__ void fold_items(const Input& input, const Line<kTeam>& line, int first, int step,
                                typename Fold::State (&states)[kTeam.count]) {
  constexpr int kCount = kTeam.count;
#pragma unroll
  for (int i = 0; i < kCount; ++i) states[i] = Fold::identity();
#pragma unroll 1
  for (int left = divide_up(line.items(), step * kBatch); left > 0; --left) {
    typename Input::template Fetched<kCount> fetched[kBatch];
#pragma unroll
    for (int load = 0; load < kBatch; ++load) {
      const Cell cell = line.cell(first + load * step);
      fetched[load] = input.template fetch<kCount>(cell.row, cell.column);
    }
#pragma unroll
    for (int load = 0; load < kBatch; ++load, first += step) {
      const Cell cell = line.cell(first);
      const auto values = Input::template apply<kCount>(fetched[load]);
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        const auto state = Fold::of(values[i], kTeam.along ? first * kCount + i : first);
        if (line.has(cell, i)) states[i] = Fold::combine(states[i], state);
      }
    }
  }
}

/// Each line is shared by `parts` neighbouring blocks. They are a cluster if `kCluster` is above 1;
/// otherwise each writes a row of its own, for a second pass. `count` is what a mean divides by.
template <LineTeam kTeam, int kBatch, int kCluster, class Fold, class Result, class Input,
          class Output>
__forceinline__ void reduce(const Turn& turn, const Input& input, const Output& output,
                            const LineSizes& sizes, int parts, int count) {
  using State = typename Fold::State;
  using Own = Line<kTeam>;
  constexpr int kCount = kTeam.count;
  constexpr int kLines = kTeam.along ? Own::kTeams : Own::kTeams * kCount;
  int block = static_cast<int>(blockIdx.x);
  const int part = take_position(block, parts);
  const Own line(sizes, block, Own::own_team());
  const auto row_of = [&](const Own& of) {
    return kCluster > 1 ? of.group : of.group * parts + part;
  };

  __shared__ Inbox<Fold, kCluster, (kCluster > 1 ? kLines : 1)> inbox;
  if constexpr (kCluster > 1) inbox.open(part);
  turn.wait();
  State states[kCount];
  fold_items<Fold, kBatch>(input, line, part * kTeam.size + Own::member(), parts * kTeam.size,
                           states);

  if constexpr (!kTeam.along && kTeam.size == 1) {
    Vector<Result, kCount> results;
#pragma unroll
    for (int i = 0; i < kCount; ++i)
      results[i] = static_cast<Result>(Fold::finish(states[i], count));
    if (line.exists) output.store(row_of(line), line.first_column, results);
  } else {
    // From here on, each line belongs to this many neighbouring threads.
    constexpr int kSharers = kTeam.threads / kLines;
    const int index = static_cast<int>(threadIdx.x / kSharers);
    const int sharer = static_cast<int>(threadIdx.x % kSharers);
    if constexpr (!kTeam.along) {
      // Regrouping costs far less than shuffling `kCount` states.
      __shared__ alignas(16) State table[kTeam.size][kLines + kCount];
#pragma unroll
      for (int i = 0; i < kCount; ++i)
        table[Own::member()][Own::own_team() * kCount + i] = states[i];
      __syncthreads();
#pragma unroll
      for (int i = 0; i < kCount; ++i) states[i] = table[i * kSharers + sharer][index];
    }
#pragma unroll
    for (int i = 1; i < kCount; ++i) states[0] = Fold::combine(states[0], states[i]);
    State state = fold_team<Fold, kTeam.threads, kSharers>(states[0]);

    bool holds = sharer == 0;
    if constexpr (kCluster > 1) holds = inbox.deliver(part, index, holds, state);
    const Own result(sizes, block, kTeam.along ? index : index / kCount);
    const int column = kTeam.along ? 0 : result.first_column + index % kCount;
    if (holds && result.exists && column < output.domain.columns) {
      output.store(row_of(result), column,
                   Vector<Result, 1>{static_cast<Result>(Fold::finish(state, count))});
    }
  }
}

}  // namespace tenon::cuda
