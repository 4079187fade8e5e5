#pragma once

#include <functional>
#include <shared_mutex>
#include <unordered_map>

#include "cuda/driver/kernel.h"
#include "cuda/plan/planner.h"
#include "cuda/run/constants.h"
#include "cuda/run/order.h"

namespace tenon::cuda {

/// Planned steps with all that is needed to launch them. It does not change once it is loaded.
struct Executable : Planner::Result {
  Order order;
  /// By step; null for a foreign one.
  std::vector<std::shared_ptr<Kernel>> kernels;
  /// Whether a step has a `failure`.
  bool can_fail = false;

  // Filled in by loading.
  std::vector<api::Function> functions;
  std::vector<std::shared_ptr<const Constants::Copy>> constants;

  bool is_compiled() const;
};

/// Makes one engine's executables, which share its packs, kernels and constants. Any thread may
/// call it.
class Factory {
 public:
  /// Told, on the calling thread, how many of all kernels are compiled. It may throw.
  using Progress = std::function<void(int64_t done, int64_t all)>;

  /// Without a `gpu`, nothing is loaded.
  Factory(const Gpu* gpu, Target target, Precision precision);

  /// Plans the graph. It compiles nothing and leaves the GPU alone. See `Settings`.
  Executable draft(const Graph& graph, bool exact, const Choices& choices,
                   std::span<const DType> port_types = {});
  /// Compiles the kernels that need it. `in_bulk` spends memory to keep many threads busy.
  void compile(std::span<const Executable* const> drafts, int threads,
               const Progress& progress = {}, bool in_bulk = false);
  /// Compiles if need be, and puts kernels and constants on the GPU.
  std::shared_ptr<const Executable> load(Executable draft, int threads);
  /// False as long as all kernels came from an engine file.
  bool has_compiled() const { return has_compiled_; }

  const Gpu* const gpu;
  const Precision precision;
  /// It may change until the first draft.
  Target target;
  PackCache packs;
  KernelTable kernels;

 private:
  std::shared_ptr<Kernel> kernel_for(const Call& call, bool exact);

  std::atomic<bool> has_compiled_ = false;
  std::shared_mutex mutex_;
  /// By `Call::key`.
  std::unordered_map<std::string, std::shared_ptr<Kernel>> generic_;
  DiskCache cache_;
  Constants constants_;
};

/// Such as "node 'conv3' (Conv), kernel 'dot 64x32'".
std::string describe(const Step& step);

}  // namespace tenon::cuda
