#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "interface.h"

namespace emulator {

struct Launch {
  const Kernel* kernel = nullptr;
  int architecture = 0;
  Index grid{};
  Index block{};
  /// Blocks in a cluster, along x.
  int cluster = 1;
  int shared_bytes = 0;
  /// The most that static and dynamic shared memory may add up to.
  int shared_limit = 0;
  std::vector<std::vector<char>> parameters;
};

struct Fault {
  std::string message;
  /// Addresses of code, innermost first.
  std::vector<void*> backtrace;
};

/// Runs the clusters of a launch one after another, up to the first fault. Only one host thread at
/// a time may use these.
class Execution {
 public:
  explicit Execution(const Launch& launch);
  ~Execution();

  /// Runs the first cluster as far as it gets before the kernels that it depends on have ended.
  void start_early();
  std::optional<Fault> finish();

  struct State;

 private:
  std::unique_ptr<State> state_;
};

}  // namespace emulator
