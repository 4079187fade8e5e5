#pragma once

#include "dot/sizes.h"
#include "ptx/copies.cuh"
#include "vectors.cuh"

namespace tenon::cuda {

/// A block's weights and terms on their way to shared memory. Hopper's copy engine moves a unit at
/// a time. Elsewhere the threads do, and the units are complete with the patches that go with them.
template <DotTile kTile>
struct WeightLoad {
  static constexpr bool kBulk = __CUDA_ARCH__ >= 900;
  static constexpr int kBytes = kTile.unit_bytes();
  static constexpr int kColumns = kTile.columns();
  static constexpr int kThreads = kTile.threads();
  static constexpr int kTermsAt = kTile.terms_at();
  static constexpr int kTerms = kTile.term_rows() * kColumns;
  static constexpr int kBarriersAt = kTile.barriers_at();

  /// The block's first unit.
  const char* units;

  static uint32_t slot_address(int slot) { return shared_address(shared_memory()) + slot * kBytes; }
  /// One for each slot, and one more for partial sums.
  static uint32_t barrier(int slot) {
    return shared_address(shared_memory()) + kBarriersAt + 8 * slot;
  }
  template <class Term, int kCount>
  static Packed<Term, kCount> terms(int row, int column) {
    return Packed<Term, kCount>::load(shared_memory() + kTermsAt + 4 * (row * kColumns + column));
  }

  /// Other threads may wait on the barriers after a `__syncthreads`.
  static void initialize() {
    if constexpr (kBulk) {
      if (threadIdx.x == 0) {
#pragma unroll
        for (int slot = 0; slot <= kTile.weight_slots; ++slot) initialize_barrier(barrier(slot), 1);
        publish_barriers();
      }
    }
  }

  static void start_terms(const char* from) {
#pragma unroll
    for (int first = 0; first < 4 * kTerms; first += 16 * kThreads) {
      const int offset = first + 16 * threadIdx.x;
      if (offset < 4 * kTerms)
        copy_async(shared_address(shared_memory()) + kTermsAt + offset, from + offset);
    }
  }

  __forceinline__ void start(int unit, int slot) const {
    const char* from = units + static_cast<int64_t>(unit) * kBytes;
    if constexpr (kBulk) {
      if (threadIdx.x == 0) {
        arrive_and_expect(barrier(slot), kBytes);
        copy_bulk(slot_address(slot), from, kBytes, barrier(slot));
      }
    } else {
#pragma unroll 4
      for (int offset = 16 * threadIdx.x; offset < kBytes; offset += 16 * kThreads) {
        copy_async(slot_address(slot) + offset, from + offset);
      }
    }
  }

  /// `round` counts the earlier units in this slot.
  static void wait(int slot, int round) {
    if constexpr (kBulk) wait_for_barrier(barrier(slot), round & 1);
  }
};

}  // namespace tenon::cuda
