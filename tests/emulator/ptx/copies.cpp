// Asynchronous copies. The destination is poisoned when one starts and written when it is waited
// for, so that both an early read and an early reuse of a buffer show.

#include "ptx/interpreter.h"

namespace emulator {
namespace {

constexpr int kMostTransactionBytes = (1 << 20) - 1;

const char* global_source(const Operation& operation, size_t alignment) {
  const auto* from = operation.get<const char*>(1);
  if (reinterpret_cast<uintptr_t>(from) % alignment != 0) {
    fault("the source %p is not a multiple of %zu", static_cast<const void*>(from), alignment);
  }
  return from;
}

void copy_async(const Operation& operation) {
  const uint32_t bytes = operation.get(2);
  const uint32_t present = operation.size() > 3 ? operation.get(3) : bytes;
  if (bytes > 16 || present > bytes) fault("cp.async of %u of %u bytes", present, bytes);
  char* to = own_shared(operation.get(0), bytes, bytes);
  std::array<char, 16> data{};
  if (present > 0) std::memcpy(data.data(), global_source(operation, bytes), present);
  std::memset(to, kPoison, bytes);
  this_thread().copies.add([=] { std::memcpy(to, data.data(), bytes); });
}

void wait_for_all_copies(const Operation& /*operation*/) {
  this_thread().copies.commit();
  this_thread().copies.wait(0);
}

TransactionBarrier& barrier_at(uint32_t address) {
  const char* place = this_cluster().shared.resolve(address, 8, 8);
  Block& block = this_cluster().blocks[SharedMemory::rank_of(address)];
  if (block.alive == 0) fault("block %d of the cluster has ended", block.rank);
  const auto found = block.transaction_barriers.find(place);
  if (found == block.transaction_barriers.end()) {
    fault("the barrier at %#x has not been initialised", address);
  }
  if (std::memcmp(place, &address, sizeof(address)) != 0) {
    fault("the barrier at %#x has been overwritten", address);
  }
  return found->second;
}

void initialize_barrier(const Operation& operation) {
  const uint32_t address = operation.get(0);
  const int arrivals = operation.get<int>(1);
  if (arrivals < 1) fault("a barrier cannot wait for %d arrivals", arrivals);
  char* place = own_shared(address, 8, 8);
  std::memcpy(place, &address, sizeof(address));
  this_thread().block->transaction_barriers[place] = {arrivals, arrivals};
}

void count(TransactionBarrier& barrier, int arrivals, int bytes) {
  barrier.missing_arrivals -= arrivals;
  barrier.missing_bytes += bytes;
  if (barrier.missing_arrivals < 0) fault("a barrier gets more arrivals than its phase expects");
  if (std::abs(barrier.missing_bytes) > kMostTransactionBytes) {
    fault("a barrier cannot count %d bytes", barrier.missing_bytes);
  }
  if (barrier.missing_arrivals == 0 && barrier.missing_bytes == 0) {
    barrier.missing_arrivals = barrier.expected_arrivals;
    ++barrier.phase;
  }
  ++barrier.signal;
}

void arrive(const Operation& operation) {
  TransactionBarrier& barrier = barrier_at(operation.get(1));
  if (operation.has("expect_tx")) return count(barrier, 1, operation.get<int>(2));
  count(barrier, operation.size() > 2 ? operation.get<int>(2) : 1, 0);
}

void wait_for_parity(const Operation& operation) {
  own_shared(operation.get(1), 8, 8);
  TransactionBarrier& barrier = barrier_at(operation.get(1));
  const uint32_t parity = operation.get(2);
  if (parity > 1) fault("%u is no parity", parity);
  while (barrier.phase % 2 == parity) {
    if (barrier.deliveries.empty()) {
      sleep_on(barrier.signal);
      continue;
    }
    const auto& [to, bytes] = barrier.deliveries.front();
    std::memcpy(to, bytes.data(), bytes.size());
    count(barrier, 0, -static_cast<int>(bytes.size()));
    barrier.deliveries.pop_front();
  }
  operation.set(0, true);
}

void send(uint32_t to, const char* from, size_t bytes, size_t alignment, uint32_t counter) {
  if (SharedMemory::rank_of(to) != SharedMemory::rank_of(counter)) {
    fault("the destination %#x and its barrier %#x are in different blocks", to, counter);
  }
  TransactionBarrier& barrier = barrier_at(counter);
  char* place = this_cluster().shared.resolve(to, bytes, alignment);
  barrier.deliveries.push_back({place, {from, from + bytes}});
  std::memset(place, kPoison, bytes);
  ++barrier.signal;
}

void copy_bulk(const Operation& operation) {
  const uint32_t bytes = operation.get(2);
  if (bytes == 0 || bytes % 16 != 0) fault("a bulk copy cannot move %u bytes", bytes);
  if (operation.has("tensor") || operation.has("multicast::cluster")) {
    fault("the emulator lacks %s", operation.name().c_str());
  }
  send(operation.get(0), global_source(operation, 16), bytes, 16, operation.get(3));
}

void store_async(const Operation& operation) {
  const int words = operation.instruction().vector_size;
  std::array<uint32_t, 4> data{};
  for (int i = 0; i < words; ++i) data.at(i) = operation.get(1 + i);
  const size_t bytes = words * sizeof(uint32_t);
  send(operation.get(0), reinterpret_cast<const char*>(data.data()), bytes, bytes,
       operation.get(1 + words));
}

void map_address(const Operation& operation) {
  const uint32_t rank = operation.get(2);
  if (rank >= this_cluster().blocks.size()) fault("the cluster has no block %u", rank);
  operation.set(0, SharedMemory::in_block(operation.get(1), static_cast<int>(rank)));
}

using Op = const Operation&;
constexpr Definition kDefinitions[] = {
    {"cp.async.cg", copy_async},
    {"cp.async.ca", copy_async},
    {"cp.async.commit_group", [](Op /*op*/) { this_thread().copies.commit(); }},
    {"cp.async.wait_group", [](Op op) { this_thread().copies.wait(op.get(0)); }},
    {"cp.async.wait_all", wait_for_all_copies},
    {"cp.async.bulk.global.mbarrier::complete_tx::bytes", copy_bulk, 90},
    {"st.async.f32", store_async, 90},
    {"st.async.b32", store_async, 90},
    {"mapa.u32", map_address, 90},
    {"mbarrier.init", initialize_barrier},
    {"mbarrier.arrive", arrive},
    {"mbarrier.arrive.expect_tx", arrive, 90},
    {"mbarrier.expect_tx", [](Op op) { count(barrier_at(op.get(0)), 0, op.get<int>(1)); }, 90},
    {"mbarrier.try_wait.parity", wait_for_parity, 90},
};

}  // namespace

std::span<const Definition> copying_instructions() {
  return kDefinitions;
}

}  // namespace emulator
