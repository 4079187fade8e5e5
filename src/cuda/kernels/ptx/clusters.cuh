#pragma once

#include "ptx/basics.cuh"

// Blocks that see each other's shared memory, from sm_90. A cluster lies along x.

namespace tenon::cuda {

/// Every thread of the cluster calls this and then `wait_for_cluster`. It orders no memory.
inline void arrive_in_cluster() {
  asm volatile("barrier.cluster.arrive.relaxed.aligned;" ::: "memory");
}

inline void wait_for_cluster() {
  asm volatile("barrier.cluster.wait.aligned;" ::: "memory");
}

/// As `__syncthreads`, for the cluster.
inline void synchronize_cluster() {
  asm volatile("barrier.cluster.arrive.aligned;" ::: "memory");
  wait_for_cluster();
}

/// The same place in the shared memory of the cluster's block `rank`, which must have started.
inline uint32_t address_in_block(uint32_t address, int rank) {
  uint32_t result;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(result) : "r"(address), "r"(rank));
  return result;
}

/// Stores 1, 2 or 4 floats, and counts their bytes on a barrier of the same block. Both addresses
/// are from `address_in_block`.
template <int kCount>
inline void send(uint32_t to, const float* values, uint32_t barrier) {
  if constexpr (kCount == 4) {
    asm volatile(
        "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 [%0], {%2, %3, %4, %5},"
        " [%1];" ::"r"(to),
        "r"(barrier), "f"(values[0]), "f"(values[1]), "f"(values[2]), "f"(values[3])
        : "memory");
  } else if constexpr (kCount == 2) {
    asm volatile(
        "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v2.f32 [%0], {%2, %3}, [%1];" ::
            "r"(to),
        "r"(barrier), "f"(values[0]), "f"(values[1])
        : "memory");
  } else {
    asm volatile(
        "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.f32 [%0], %2, [%1];" ::"r"(to),
        "r"(barrier), "f"(values[0])
        : "memory");
  }
}

}  // namespace tenon::cuda
