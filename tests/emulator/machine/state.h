#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <vector>

#include "interface.h"
#include "machine/fibre.h"

// The threads of the cluster that is running, and all that they share.

namespace emulator {

constexpr int kWarp = 32;

struct Block;
struct Warp;
class Operation;

/// A count of events, on which threads sleep until it changes.
using Signal = uint64_t;

/// Asynchronous work, which takes effect as late as PTX allows: when it is waited for.
class Backlog {
 public:
  void add(std::function<void()> effect) { effects_.push_back(std::move(effect)); }
  void commit() { group_ends_.push_back(effects_.size()); }
  /// Completes all committed groups but the newest `pending`.
  void wait(size_t pending);

 private:
  std::vector<std::function<void()>> effects_;
  std::vector<size_t> group_ends_;
};

struct Thread {
  Position position;
  int lane;
  Warp* warp;
  Block* block;
  Fibre fibre;
  bool ended = false;

  const Signal* signal = nullptr;
  Signal seen = 0;
  /// The instruction that it is in.
  const Operation* operation = nullptr;
  /// The lanes for which it waits there.
  uint32_t partners = 0;

  Backlog copies;
  uint64_t cluster_arrivals = 0;
  uint64_t cluster_waits = 0;
};

struct Warp {
  /// Within the block.
  int index = 0;
  Thread* lanes = nullptr;
  uint32_t alive = 0;
  uint32_t arrived = 0;
  Signal signal = 0;

  Backlog products;
  bool fenced = false;
};

/// Of a block or a cluster. Threads that have ended are not waited for.
struct Barrier {
  int arrived = 0;
  uint64_t phase = 0;
  int votes = 0;
  int last_votes = 0;
};

/// An `mbarrier`.
struct TransactionBarrier {
  int expected_arrivals = 0;
  int missing_arrivals = 0;
  int missing_bytes = 0;
  uint64_t phase = 0;
  Signal signal = 0;

  struct Delivery {
    char* to;
    std::vector<char> bytes;
  };
  std::deque<Delivery> deliveries;
};

struct Block {
  int rank = 0;
  int alive = 0;
  std::vector<Thread> threads;
  std::vector<Warp> warps;
  std::array<Barrier, 16> barriers;
  Signal signal = 0;
  /// By address.
  std::map<const char*, TransactionBarrier> transaction_barriers;
};

/// The shared memory of a cluster's blocks. As on the device, an address has the block's rank in
/// its top byte.
class SharedMemory {
 public:
  SharedMemory(int blocks, int dynamic_bytes);

  /// The dynamic memory has the null key.
  char* variable(const void* key, int bytes, int rank);
  uint32_t address(const void* pointer, int rank) const;
  /// Faults unless all the bytes exist and the address is so aligned.
  char* resolve(uint32_t address, size_t bytes, size_t alignment) const;
  int total_bytes() const;

  void poison();
  bool margins_intact() const;

  static int rank_of(uint32_t address) { return static_cast<int>(address >> kRankShift); }
  static uint32_t in_block(uint32_t address, int rank) {
    return (address & ((1U << kRankShift) - 1)) | static_cast<uint32_t>(rank) << kRankShift;
  }

 private:
  static constexpr int kRankShift = 24;

  struct Variable {
    const void* key;
    uint32_t address;
    std::vector<std::unique_ptr<GuardedMemory>> copies;
  };
  int blocks_;
  std::vector<Variable> variables_;
};

struct Cluster {
  int architecture;
  SharedMemory shared;
  std::vector<Block> blocks;
  int alive = 0;
  Barrier barrier;
  Signal signal = 0;
  /// Whether the kernels that this one depends on have yet to end.
  bool early = false;
};

// For the thread that is running.

Cluster& this_cluster();
Thread& this_thread();
/// Lets other threads run until the signal changes.
void sleep_on(const Signal& signal);
/// Ends the launch with an error, which is formatted as by `printf`.
[[noreturn, gnu::format(printf, 1, 2)]] void fault(const char* format, ...);

}  // namespace emulator
