// Instructions at which the threads of a warp, a block or a cluster meet.

#include "ptx/interpreter.h"

namespace emulator {
namespace {

/// The operations of the lanes, if all have arrived with this mask.
bool gather(const Warp& warp, uint32_t mask, Lanes& lanes) {
  const uint32_t needed = mask & warp.alive;
  if ((warp.arrived & needed) != needed) return false;
  for (int lane = 0; lane < kWarp; ++lane) {
    const bool member = (needed >> lane & 1) != 0;
    if (member && warp.lanes[lane].partners != mask) return false;
    lanes[lane] = member ? warp.lanes[lane].operation : nullptr;
  }
  return true;
}

void shuffle(const Lanes& lanes) {
  const Operation& any = *this_thread().operation;
  const char mode = any.instruction().parts[2][0];
  for (int lane = 0; lane < kWarp; ++lane) {
    if (lanes[lane] == nullptr) continue;
    const int operand = lanes[lane]->get<int>(2) & 31;
    const int segment = lanes[lane]->get<int>(3) >> 8 & 31;
    const int limit = (lane & segment) | (lanes[lane]->get<int>(3) & 31 & ~segment);
    int from = (lane & segment) | (operand & ~segment);
    if (mode == 'u') from = lane - operand;
    if (mode == 'd') from = lane + operand;
    if (mode == 'b') from = lane ^ operand;
    if (mode == 'u' ? from < limit : from > limit) from = lane;
    lanes[lane]->set(0, lanes[from] != nullptr ? lanes[from]->get<uint64_t>(1) : ~uint64_t{0});
  }
}

void ballot(const Lanes& lanes) {
  uint32_t votes = 0;
  for (int lane = 0; lane < kWarp; ++lane) {
    if (lanes[lane] != nullptr && lanes[lane]->get(1) != 0) votes |= 1U << lane;
  }
  for (const Operation* operation : lanes) {
    if (operation != nullptr) operation->set(0, votes);
  }
}

void match(const Lanes& lanes) {
  for (const Operation* operation : lanes) {
    if (operation == nullptr) continue;
    uint32_t equal = 0;
    for (int lane = 0; lane < kWarp; ++lane) {
      if (lanes[lane] == nullptr) continue;
      if (lanes[lane]->get<uint64_t>(1) == operation->get<uint64_t>(1)) equal |= 1U << lane;
    }
    operation->set(0, equal);
  }
}

void meet(const Lanes& /*lanes*/) {}

/// The mask is the last operand.
template <void (*kWork)(const Lanes&)>
void masked(const Operation& operation) {
  with_lanes(operation.get(operation.size() - 1), kWork);
}

void release_if_complete(Barrier& barrier, int expected, Signal& signal) {
  if (barrier.arrived < expected) return;
  barrier = {.phase = barrier.phase + 1, .last_votes = barrier.votes};
  ++signal;
}

/// `expected` may fall meanwhile, as threads end.
void wait_for_phase(Barrier& barrier, uint64_t phase, const int& expected, Signal& signal) {
  while (true) {
    if (barrier.phase == phase) release_if_complete(barrier, expected, signal);
    if (barrier.phase != phase) return;
    sleep_on(signal);
  }
}

void block_barrier(const Operation& operation) {
  Block& block = *this_thread().block;
  const bool counts = operation.has("red");
  const uint32_t number = operation.get(counts ? 1 : 0);
  if (number >= block.barriers.size()) fault("there is no barrier %u", number);
  Barrier& barrier = block.barriers[number];
  const int stated = !counts && operation.size() > 1 ? operation.get<int>(1) : 0;
  if (stated % kWarp != 0) fault("a barrier counts whole warps, not %d threads", stated);
  ++barrier.arrived;
  if (counts && operation.get(2) != 0) ++barrier.votes;
  if (operation.has("arrive")) return release_if_complete(barrier, stated, block.signal);
  wait_for_phase(barrier, barrier.phase, stated != 0 ? stated : block.alive, block.signal);
  if (counts) operation.set(0, barrier.last_votes);
}

void arrive_in_cluster(const Operation& operation) {
  if (operation.has("aligned")) with_lanes(~0U, meet);
  Thread& thread = this_thread();
  if (thread.cluster_arrivals++ != thread.cluster_waits) {
    fault("a second arrival at the cluster's barrier comes before a wait");
  }
  Cluster& cluster = this_cluster();
  ++cluster.barrier.arrived;
  release_if_complete(cluster.barrier, cluster.alive, cluster.signal);
}

void wait_for_cluster(const Operation& operation) {
  if (operation.has("aligned")) with_lanes(~0U, meet);
  Thread& thread = this_thread();
  if (thread.cluster_waits == thread.cluster_arrivals) {
    fault("a wait at the cluster's barrier has no arrival before it");
  }
  Cluster& cluster = this_cluster();
  wait_for_phase(cluster.barrier, thread.cluster_waits++, cluster.alive, cluster.signal);
}

void wait_for_dependencies(const Operation& /*operation*/) {
  while (this_cluster().early) sleep_on(this_cluster().signal);
}

constexpr Definition kDefinitions[] = {
    {"shfl.sync", masked<shuffle>},
    {"vote.sync.ballot", masked<ballot>},
    {"match.any.sync", masked<match>},
    {"bar.warp.sync", masked<meet>},
    {"bar.sync", block_barrier},
    {"bar.arrive", block_barrier},
    {"bar.red.popc", block_barrier},
    {"barrier.sync", block_barrier},
    {"barrier.cluster.arrive", arrive_in_cluster, 90},
    {"barrier.cluster.wait", wait_for_cluster, 90},
    {"griddepcontrol.wait", wait_for_dependencies, 90},
};

}  // namespace

void with_lanes(uint32_t mask, void (*work)(const Lanes&)) {
  Thread& thread = this_thread();
  Warp& warp = *thread.warp;
  const uint32_t own = 1U << thread.lane;
  if ((mask & own) == 0) fault("the mask %#x leaves out the lane itself", mask);
  thread.partners = mask;
  warp.arrived |= own;
  Lanes lanes;
  while (!gather(warp, mask, lanes)) {
    sleep_on(warp.signal);
    if ((warp.arrived & own) == 0) return;
  }
  for (const Operation* other : lanes) {
    if (other != nullptr && &other->instruction() != &thread.operation->instruction()) {
      fault("some lanes are at %s and others at %s", thread.operation->name().c_str(),
            other->name().c_str());
    }
  }
  work(lanes);
  warp.arrived &= ~mask;
  ++warp.signal;
}

std::span<const Definition> synchronizing_instructions() {
  return kDefinitions;
}

}  // namespace emulator
