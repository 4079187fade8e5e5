#pragma once

#include "cells.cuh"
#include "sort_sizes.h"

// A stable sort of the rows of a matrix, which may keep only the start of each.

namespace tenon::cuda {

/// An element and its column. On the host it is two int64s.
struct alignas(16) Entry {
  uint64_t key;
  int position;

  bool precedes(const Entry& other) const {
    return key < other.key || (key == other.key && position < other.position);
  }
};

inline const Entry* entries_in(const int64_t* words) {
  return reinterpret_cast<const Entry*>(words);
}

/// Keys are ordered as their numbers are, with NaN last and both zeros equal.
template <class T>
inline uint64_t key_of(T x) {
  constexpr uint64_t kSign = 1ULL << 63;
  if constexpr (kFloat<T>) {
    if (x != x) return ~0ULL;
    const auto bits = bit_cast<uint64_t>(x == 0 ? 0.0 : static_cast<double>(x));
    return (bits & kSign) != 0 ? ~bits : bits | kSign;
  } else {
    return static_cast<uint64_t>(x) ^ (math::kSigned<T> ? kSign : 0);
  }
}

/// How many of a run's entries precede `entry`.
inline int rank_in(const Entry* run, int size, const Entry& entry) {
  int first = 0;
  while (size > 0) {
    const int middle = size / 2;
    const bool beyond = run[first + middle].precedes(entry);
    first += beyond ? middle + 1 : 0;
    size = beyond ? size - middle - 1 : middle;
  }
  return first;
}

/// A bitonic network in shared memory. The span is a power of two, up to `kSortedAtOnce`.
template <bool kDescending, class Input>
__forceinline__ void sort_runs(const Turn& turn, const Input& input, int64_t* words,
                               const Runs& runs) {
  constexpr int kThreads = kSortedAtOnce / 2;
  __shared__ Entry entries[kSortedAtOnce];
  const int thread = static_cast<int>(threadIdx.x);
  const int first_run = static_cast<int>(blockIdx.x) * (kSortedAtOnce / runs.span);
  turn.wait();
  for (int i = thread; i < kSortedAtOnce; i += kThreads) {
    int row = first_run + i / runs.span;
    const int column = take_position(row, runs.in_row()) * runs.span + i % runs.span;
    uint64_t key = ~0ULL;
    if (row < runs.rows && column < runs.length) {
      key = key_of(input.template load<1>(row, column)[0]) ^ (kDescending ? ~0ULL : 0);
    }
    entries[i] = {key, column};
  }
  __syncthreads();

#pragma unroll 1
  for (int size = 2; size <= runs.span; size *= 2) {
#pragma unroll 1
    for (int distance = size / 2; distance > 0; distance /= 2) {
      const int low = 2 * thread - (thread & (distance - 1));
      const int high = low ^ (distance == size / 2 ? size - 1 : distance);
      const Entry first = entries[low];
      const Entry second = entries[high];
      if (second.precedes(first)) {
        entries[low] = second;
        entries[high] = first;
      }
      __syncthreads();
    }
  }

  for (int i = thread; i < kSortedAtOnce; i += kThreads) {
    const int run = first_run + i / runs.span;
    if (run < runs.rows * runs.in_row() && i % runs.span < runs.kept) {
      reinterpret_cast<Entry*>(words)[run * runs.kept + i % runs.span] = entries[i];
    }
  }
}

/// A thread finds the place of one entry, by its rank in each run that it is merged with.
__forceinline__ void merge_runs(const Turn& turn, const int64_t* words, const Runs& runs,
                                int64_t* merged_words, const Runs& merged) {
  int row = static_cast<int>(thread_in_grid());
  int rank = take_position(row, runs.kept);
  const int own = take_position(row, runs.in_row());
  turn.wait();
  if (row >= runs.rows || rank >= runs.size_of_run(own)) return;
  const Entry* entries = entries_in(words) + row * runs.in_row() * runs.kept;
  const Entry entry = entries[own * runs.kept + rank];
  const int group = own / kMergedAtOnce;
  const int end = math::min((group + 1) * kMergedAtOnce, runs.in_row());
#pragma unroll 1
  for (int run = group * kMergedAtOnce; run < end && rank < merged.kept; ++run) {
    if (run != own) rank += rank_in(entries + run * runs.kept, runs.size_of_run(run), entry);
  }
  if (rank >= merged.kept) return;
  reinterpret_cast<Entry*>(merged_words)[(row * merged.in_row() + group) * merged.kept + rank] =
      entry;
}

/// Writes the elements and positions that sorted entries stand for.
template <class Input, class Values, class Positions>
__forceinline__ void take_sorted(const Turn& turn, const Input& input, const int64_t* words,
                                 const Values& values, const Positions& positions) {
  const Cell cell = own_cell<1>(values.domain);
  turn.wait();
  if (!cell.exists) return;
  const int position = entries_in(words)[thread_in_grid()].position;
  values.store(cell.row, cell.column, input.template load<1>(cell.row, position));
  positions.store(cell.row, cell.column, Vector<int64_t, 1>{position});
}

}  // namespace tenon::cuda
