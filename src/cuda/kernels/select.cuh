#pragma once

#include "folds.cuh"
#include "sort.cuh"

// Results whose size depends on the data. In a first kernel each block counts what it keeps, and in
// a second it writes that behind what the blocks before it keep.

namespace tenon::cuda {

/// The sum of one number from each thread. The whole block calls this.
inline int sum_over_block(int number) {
  __syncthreads();
  return fold_team<fold::Sum<int>, kSelectionThreads>(number);
}

inline int sum_of_counts(const int* counts, int blocks) {
  int sum = 0;
  for (int i = static_cast<int>(threadIdx.x); i < blocks; i += kSelectionThreads) sum += counts[i];
  return sum_over_block(sum);
}

/// Calls `visit` with a flag and its row-major index, for each of the block's `share` of the rows,
/// which have one column. The threads go in step, so some see false flags beyond the end.
template <class Flags, class Visit>
__forceinline__ void for_each_flag(const Flags& flags, int size, int share, const Visit& visit) {
  const int start = static_cast<int>(blockIdx.x) * share;
  const int end = start + math::min(share, size - start);
  for (int first = start; first < end; first += kSelectionThreads) {
    const int index = first + static_cast<int>(threadIdx.x);
    visit(index < end && flags.template load<1>(index, 0)[0], index);
  }
}

template <class Flags>
__forceinline__ void count_flags(const Turn& turn, const Flags& flags, int size, int share,
                                 int* counts) {
  turn.wait();
  int count = 0;
  for_each_flag(flags, size, share, [&](bool flag, int /*index*/) { count += flag ? 1 : 0; });
  count = sum_over_block(count);
  if (threadIdx.x == 0) counts[blockIdx.x] = count;
}

/// `sizes` are those of the axes, innermost first.
template <class Flags, class... Sizes>
__forceinline__ void list_flags(const Turn& turn, const Flags& flags, int size, int share,
                                const int* counts, int64_t* positions, int64_t* count,
                                Sizes... sizes) {
  __shared__ int in_warp[kSelectionThreads / kWarp];
  turn.wait();
  const int total = sum_of_counts(counts, static_cast<int>(gridDim.x));
  int written = sum_of_counts(counts, static_cast<int>(blockIdx.x));
  if (thread_in_grid() == 0) *count = total;
  for_each_flag(flags, size, share, [&](bool flag, [[maybe_unused]] int index) {
    const uint32_t set = __ballot_sync(kAllLanes, flag);
    if (threadIdx.x % kWarp == 0) in_warp[threadIdx.x / kWarp] = __popc(set);
    __syncthreads();
    int place = written + __popc(set & ((1U << threadIdx.x % kWarp) - 1));
    for (uint32_t warp = 0; warp < kSelectionThreads / kWarp; ++warp) {
      if (warp < threadIdx.x / kWarp) place += in_warp[warp];
      written += in_warp[warp];
    }
    __syncthreads();
    [[maybe_unused]] int64_t axis = sizeof...(sizes);
    if (flag) ((positions[--axis * total + place] = take_position(index, sizes)), ...);
  });
}

/// Its products are never fused with sums, so that a ratio that is exactly the threshold compares
/// as it does on the host.
struct Box {
  float top;
  float left;
  float bottom;
  float right;

  static Box from(const Vector<float, 4>& numbers, bool centered) {
    if (centered) {
      return {numbers[1] - numbers[3] / 2, numbers[0] - numbers[2] / 2, numbers[1] + numbers[3] / 2,
              numbers[0] + numbers[2] / 2};
    }
    return {math::min(numbers[0], numbers[2]), math::min(numbers[1], numbers[3]),
            math::max(numbers[2], numbers[0]), math::max(numbers[3], numbers[1])};
  }

  float area() const { return __fmul_rn(bottom - top, right - left); }

  bool overlaps(const Box& other, float threshold) const {
    const float height = math::min(bottom, other.bottom) - math::max(top, other.top);
    const float width = math::min(right, other.right) - math::max(left, other.left);
    if (height <= 0 || width <= 0) return false;
    const float intersection = __fmul_rn(height, width);
    return intersection / (area() + other.area() - intersection) > threshold;
  }
};

/// A block goes through the boxes of one class of one image, best first. Each thread tests one
/// against those kept so far; then the first that is left is kept, until none is.
template <bool kCentered, bool kThresholded, class Boxes, class Scores, class Overlap, class Least>
__forceinline__ void suppress(const Turn& turn, const Boxes& boxes, const Scores& scores,
                              const int64_t* sorted, const int64_t* most_kept,
                              const Overlap* most_overlap, const Least* least_score, int classes,
                              int* all_kept, int* counts) {
  __shared__ Box candidates[kSelectionThreads];
  const int thread = static_cast<int>(threadIdx.x);
  const int row = static_cast<int>(blockIdx.x);
  const int length = scores.domain.columns;
  const Entry* order = entries_in(sorted) + row * length;
  int* kept = all_kept + row * length;
  const auto box_at = [&](int position) {
    return Box::from(boxes.template load<4>(row / classes * length + position, 0), kCentered);
  };
  const auto score_at = [&](int position) { return scores.template load<1>(row, position)[0]; };
  turn.wait();
  const int64_t most = *most_kept;
  const auto overlap = static_cast<float>(widen(*most_overlap));
  const auto least = static_cast<float>(widen(*least_score));

  int count = 0;
  for (int first = 0; first < length && count < most; first += kSelectionThreads) {
    if (kThresholded && score_at(order[first].position) <= least) break;
    const int position = order[math::min(first + thread, length - 1)].position;
    const Box box = box_at(position);
    bool alive = first + thread < length && (!kThresholded || score_at(position) > least);
    __syncthreads();
    candidates[thread] = box;
    for (int i = 0; i < count && alive; ++i) alive = !box.overlaps(box_at(kept[i]), overlap);
    while (count < most) {
      __syncthreads();
      const int best =
          fold_team<fold::Minimum<int>, kSelectionThreads>(alive ? thread : kSelectionThreads);
      if (best == kSelectionThreads) break;
      if (thread == best) kept[count] = position;
      alive = alive && thread != best && !box.overlaps(candidates[best], overlap);
      ++count;
    }
  }
  if (thread == 0) counts[row] = count;
}

/// Writes (image, class, box) for each box that `suppress` kept.
__forceinline__ void list_boxes(const Turn& turn, const int* kept, const int* counts, int classes,
                                int length, int64_t* triples, int64_t* count) {
  const int row = static_cast<int>(blockIdx.x);
  turn.wait();
  const int64_t before = sum_of_counts(counts, row);
  for (int i = static_cast<int>(threadIdx.x); i < counts[row]; i += kSelectionThreads) {
    int64_t* triple = triples + 3 * (before + i);
    triple[0] = row / classes;
    triple[1] = row % classes;
    triple[2] = kept[row * length + i];
  }
  if (blockIdx.x == gridDim.x - 1 && threadIdx.x == 0) *count = before + counts[row];
}

}  // namespace tenon::cuda
