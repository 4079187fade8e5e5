#include "machine/launch.h"

#include <execinfo.h>

#include <csignal>
#include <cstdarg>
#include <cstdio>

#include "machine/state.h"
#include "ptx/interpreter.h"

namespace emulator {

struct Execution::State {
  const Launch& launch;
  Cluster cluster;
  std::vector<void*> parameters;
  Thread* thread = nullptr;
  std::optional<Fault> fault;
};

namespace {

Execution::State* running = nullptr;

void* static_shared(const void* key, int bytes) {
  SharedMemory& shared = this_cluster().shared;
  void* variable = shared.variable(key, bytes, this_thread().block->rank);
  if (shared.total_bytes() > running->launch.shared_limit ||
      shared.total_bytes() - running->launch.shared_bytes > (48 << 10)) {
    fault("%d bytes of shared memory with the static ones are too many", shared.total_bytes());
  }
  return variable;
}

Services services{.execute = execute,
                  .dynamic_shared = [] { return static_shared(nullptr, 0); },
                  .static_shared = static_shared,
                  .shared_address =
                      [](const void* pointer) {
                        return this_cluster().shared.address(pointer, this_thread().block->rank);
                      }};

/// Turns the signals of a faulty kernel into faults, while it exists.
class Traps {
 public:
  Traps() {
    static std::vector<char> memory(256 << 10);
    const stack_t stack{.ss_sp = memory.data(), .ss_size = memory.size()};
    sigaltstack(&stack, &old_stack_);
    struct sigaction action{};
    action.sa_sigaction = handle;
    // The handler never returns, so it must not block its signal.
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
    for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &action, &old_[i]);
  }
  Traps(const Traps&) = delete;
  Traps& operator=(const Traps&) = delete;
  ~Traps() {
    for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &old_[i], nullptr);
    sigaltstack(&old_stack_, nullptr);
  }

 private:
  static constexpr std::array kSignals{SIGSEGV, SIGILL, SIGFPE};

  static void handle(int signal, siginfo_t* information, void* /*context*/) {
    if (signal == SIGILL) fault("a misaligned access, an index outside of an array, or a trap");
    if (signal == SIGFPE) fault("an integer division by zero");
    fault("an access at %p is out of bounds", information->si_addr);
  }

  stack_t old_stack_{};
  std::array<struct sigaction, kSignals.size()> old_{};
};

[[noreturn]] void thread_body() {
  running->launch.kernel->run(&services, running->parameters.data());
  Thread& thread = this_thread();
  thread.warp->alive &= ~(1U << thread.lane);
  --this_cluster().alive;
  if (thread.cluster_arrivals > this_cluster().barrier.phase) --this_cluster().barrier.arrived;
  if (--thread.block->alive == 0) {
    for (const auto& [address, barrier] : thread.block->transaction_barriers) {
      if (!barrier.deliveries.empty()) fault("the block ends before a copy to it was waited for");
    }
  }
  // Others may have been waiting only for this thread.
  ++thread.warp->signal;
  ++thread.block->signal;
  ++this_cluster().signal;
  thread.ended = true;
  thread.fibre.suspend();
  __builtin_unreachable();
}

void set_up(Cluster& cluster, const Launch& launch, Index first_block) {
  const Index size = launch.block;
  const unsigned threads = size.x * size.y * size.z;
  cluster.shared.poison();
  cluster.barrier = {};
  cluster.alive = static_cast<int>(threads) * launch.cluster;
  cluster.blocks.clear();
  cluster.blocks.resize(launch.cluster);
  for (int rank = 0; rank < launch.cluster; ++rank) {
    Block& block = cluster.blocks[rank];
    block.rank = rank;
    block.alive = static_cast<int>(threads);
    block.threads.resize(threads);
    block.warps.resize((threads + kWarp - 1) / kWarp);
    for (unsigned i = 0; i < threads; ++i) {
      Thread& thread = block.threads[i];
      thread.position = {{i % size.x, i / size.x % size.y, i / size.x / size.y},
                         {first_block.x + rank, first_block.y, first_block.z},
                         size,
                         launch.grid};
      thread.lane = static_cast<int>(i % kWarp);
      thread.block = &block;
      thread.warp = &block.warps[i / kWarp];
      thread.warp->index = static_cast<int>(i / kWarp);
      thread.warp->lanes = &thread - thread.lane;
      thread.warp->alive |= 1U << thread.lane;
    }
  }
}

/// Gives each lane that can run a turn, and returns whether there was one.
bool advance(const Warp& warp, bool backwards) {
  bool advanced = false;
  for (int i = 0; i < kWarp && !running->fault; ++i) {
    const int lane = backwards ? kWarp - 1 - i : i;
    if ((warp.alive >> lane & 1) == 0) continue;
    Thread& thread = warp.lanes[lane];
    if (thread.signal != nullptr && *thread.signal == thread.seen) continue;
    if (!thread.fibre.started()) thread.fibre.start(thread_body);
    running->thread = &thread;
    services.position = &thread.position;
    thread.fibre.resume();
    if (thread.ended) thread.fibre.discard();
    advanced = true;
  }
  return advanced;
}

/// Has a sleeping thread report it, which gives a backtrace.
void report_deadlock(Cluster& cluster) {
  std::map<std::string, int> counts;
  Thread* witness = nullptr;
  for (Block& block : cluster.blocks) {
    for (Thread& thread : block.threads) {
      if (thread.ended) continue;
      ++counts[thread.operation->name() + " in block " + std::to_string(block.rank)];
      if (witness == nullptr) witness = &thread;
    }
  }
  running->fault = Fault{"a deadlock"};
  for (const auto& [place, count] : counts) {
    running->fault->message += "; " + std::to_string(count) + " threads wait at " + place;
  }
  running->thread = witness;
  witness->fibre.resume();
}

/// Each warp runs as far ahead of the others as it can, and the order keeps turning round, so that
/// a missing barrier shows as poison or as a stale value.
void run_cluster(Cluster& cluster, bool backwards) {
  std::vector<const Warp*> warps;
  for (const Block& block : cluster.blocks) {
    for (const Warp& warp : block.warps) warps.push_back(&warp);
  }
  for (; cluster.alive > 0 && !running->fault; backwards = !backwards) {
    bool advanced = false;
    for (size_t i = 0; i < warps.size(); ++i) {
      while (advance(*warps[backwards ? warps.size() - 1 - i : i], backwards)) advanced = true;
    }
    if (!advanced && cluster.early) return;
    if (!advanced) report_deadlock(cluster);
  }
  if (!running->fault && !cluster.shared.margins_intact()) {
    running->fault = Fault{"a write just outside of shared memory"};
  }
}

}  // namespace

Cluster& this_cluster() {
  return running->cluster;
}

Thread& this_thread() {
  return *running->thread;
}

void sleep_on(const Signal& signal) {
  Thread& thread = this_thread();
  thread.signal = &signal;
  thread.seen = signal;
  thread.fibre.suspend();
  if (running->fault) fault("%s", running->fault->message.c_str());
}

void fault(const char* format, ...) {
  std::array<char, 2048> text{};
  const Position& position = this_thread().position;
  const int used = std::snprintf(
      text.data(), text.size(), "block (%u, %u, %u), thread (%u, %u): ", position.block.x,
      position.block.y, position.block.z, position.thread.x, position.thread.y);
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(text.data() + used, text.size() - used, format, arguments);
  va_end(arguments);
  std::vector<void*> frames(32);
  frames.resize(backtrace(frames.data(), static_cast<int>(frames.size())));
  running->fault = Fault{text.data(), frames};
  this_thread().fibre.suspend();
  __builtin_unreachable();
}

Execution::Execution(const Launch& launch)
    : state_(new State{launch,
                       {launch.architecture, SharedMemory(launch.cluster, launch.shared_bytes)}}) {
  for (const auto& bytes : launch.parameters) {
    state_->parameters.push_back(const_cast<char*>(bytes.data()));
  }
}

Execution::~Execution() = default;

void Execution::start_early() {
  running = state_.get();
  const Traps traps;
  set_up(state_->cluster, state_->launch, {0, 0, 0});
  state_->cluster.early = true;
  run_cluster(state_->cluster, false);
}

std::optional<Fault> Execution::finish() {
  running = state_.get();
  const Traps traps;
  const Launch& launch = state_->launch;
  Cluster& cluster = state_->cluster;
  bool backwards = false;
  for (unsigned z = 0; z < launch.grid.z; ++z) {
    for (unsigned y = 0; y < launch.grid.y; ++y) {
      for (unsigned x = 0; x < launch.grid.x && !state_->fault; x += launch.cluster) {
        if (!cluster.early) set_up(cluster, launch, {x, y, z});
        cluster.early = false;
        ++cluster.signal;
        run_cluster(cluster, backwards);
        backwards = !backwards;
      }
    }
  }
  return state_->fault;
}

}  // namespace emulator
