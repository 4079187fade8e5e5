#pragma once

#include "cuda/run/promoter.h"
#include "cuda/run/workspace.h"

namespace tenon::cuda {

/// Making a graph takes as long as launching its kernels a few times.
inline constexpr int64_t kRunsBeforeGraph = 2;

/// Whether kernels can take these tensors where they lie.
bool are_aligned(std::span<const void* const> inputs, std::span<void* const> outputs);

/// A plan on exact kernels runs from a graph. One on generic kernels earns more effort as it
/// recurs: first it launches them one by one, then it gets a graph, and then it asks for exact
/// ones.
class GpuPlan final : public Plan {
 public:
  using Promote = std::function<void(const std::shared_ptr<Slot>&)>;

  /// `promote` is given for generic kernels, and called at most once. `factory` must be alive
  /// whenever the plan runs. `earlier_runs` are those that these shapes had without it.
  GpuPlan(Factory& factory, std::shared_ptr<const Executable> executable, Promote promote = {},
          int64_t earlier_runs = 0);

  void run(Workspace& workspace, std::span<const void* const> inputs,
           std::span<void* const> outputs, std::vector<StepRecord>* records) const override;

 private:
  void run_aligned(GpuWorkspace& workspace, std::span<const void* const> inputs,
                   std::span<void* const> outputs, std::vector<StepRecord>* records) const;

  Factory& factory_;
  std::shared_ptr<Slot> slot_;
  Promote promote_;
  std::vector<int64_t> input_bytes_;
  std::vector<int64_t> output_bytes_;
  mutable std::atomic<int64_t> runs_;
};

}  // namespace tenon::cuda
