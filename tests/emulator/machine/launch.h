#pragma once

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

/// Runs the clusters one after another, up to the first fault. One launch may run at a time.
std::optional<Fault> run(const Launch& launch);

}  // namespace emulator
