#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cuda/driver/api.h"
#include "machine/launch.h"

// A stand-in for libcuda. Its handles are pointers to the structures here.

namespace emulator {

namespace api = tenon::cuda::api;

enum Result : int {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kInvalidDevice = 101,
  kInvalidImage = 200,
  kInvalidContext = 201,
  kNoBinary = 209,
  kNotFound = 500,
  kLaunchFailed = 719,
  kCapturing = 900,
};

struct Failure {
  Result result;
  std::string message;
};

/// Throws a `Failure` unless the condition holds.
void require(bool condition, const std::string& message, Result result = kInvalidValue);

/// Runs the body of a driver function, alone and only with a current context. A `Failure` becomes
/// the result, and its message what `cuGetErrorString` gives.
Result serve(const std::function<void()>& body);

/// From `TENON_EMULATED_ARCH`: 90, or 80.
int architecture();
int most_shared_bytes();

struct Function {
  const struct Module* module;
  const Kernel* kernel;
  int dynamic_shared_bytes = 48 << 10;
  bool large_clusters = false;
};

struct Module {
  std::string library;
  void* handle = nullptr;
  std::map<std::string, Function> functions;
};

using Work = std::function<void()>;

/// A launch with a copy of its parameters, as `Work`.
class KernelWork {
 public:
  /// Checks it against the device's limits.
  explicit KernelWork(const api::KernelNode& node);

  /// Starts it ahead of the kernels that it depends on, and gives the rest of the work.
  Work start_early() const;
  void operator()() const;

 private:
  void finish(Execution& execution) const;

  const Function* function_;
  Launch launch_;
};

struct Graph {
  struct Node {
    Work work;
    std::vector<size_t> dependencies;
    /// Those of them that it may start ahead of.
    std::vector<size_t> programmatic;
  };
  std::vector<Node> nodes;
};

/// Work is done only when the host waits for it, so that a missing wait shows.
struct Stream : std::enable_shared_from_this<Stream> {
  unsigned long long id = 0;
  std::deque<Work> queue;
  size_t started = 0;
  std::unique_ptr<Graph> capture;

  /// Does the work up to the `count`th that was ever queued.
  void finish(size_t count = SIZE_MAX);
};

/// On the default streams, work is done at once.
void enqueue(Stream* stream, Work work);
void synchronize(Stream* stream);
void synchronize_device();

}  // namespace emulator

/// The head of a function that the library exports.
#define EMULATOR_EXPORT extern "C" [[gnu::visibility("default")]] Result
