#pragma once

#include "ptx/basics.cuh"

// Copies from global to shared memory that run beside the thread.

namespace tenon::cuda {

/// Copies 16 bytes, or writes zeros and reads nothing if `bytes` is 0.
inline void copy_async(uint32_t to, const void* from, int bytes = 16) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(bytes)
               : "memory");
}

/// Stores 16 bytes of this value at once, where a copy's zeros will not do.
inline void fill_cell(void* to, int byte) {
  const uint32_t word = static_cast<uint8_t>(byte) * 0x01010101U;
  *static_cast<Vector<uint32_t, 4>*>(to) = {word, word, word, word};
}

/// Closes a group of this thread's copies.
inline void commit_copies() {
  asm volatile("cp.async.commit_group;" ::: "memory");
}

/// Waits for all of this thread's groups but the newest `kPending`.
template <int kPending>
inline void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
}

// The rest needs sm_90. A barrier is 8 bytes of shared memory. Its phases count from 0, and one
// ends when all arrivals and all announced bytes have come.

inline void initialize_barrier(uint32_t barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

/// Lets the copy engine and the cluster see the barriers that this thread has initialised.
inline void publish_barriers() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

inline void arrive_and_expect(uint32_t barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
               : "memory");
}

/// Waits for the end of the phase with this parity.
inline void wait_for_barrier(uint32_t barrier, int parity) {
  asm volatile(
      "{ .reg .pred done;\n"
      "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
      "@!done bra again; }" ::"r"(barrier),
      "r"(parity)
      : "memory");
}

/// One thread has the copy engine move a multiple of 16 bytes, and count them on `barrier`.
inline void copy_bulk(uint32_t to, const void* from, int bytes, uint32_t barrier) {
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
          "r"(to),
      "l"(from), "r"(bytes), "r"(barrier)
      : "memory");
}

}  // namespace tenon::cuda
