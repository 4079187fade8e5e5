#pragma once

#include "cuda/plan/division.h"
#include "cuda/run/workspace.h"

namespace tenon::cuda {

/// Runs a graph with symbols for sizes that have no plan. Planning takes the host longer than
/// running takes the GPU, so its parts are planned side by side, each is launched as soon as it is
/// ready, and no plan is kept. Any thread may call it.
class Relay {
 public:
  /// The handovers for one set of sizes.
  struct Layout {
    Bindings bindings;
    std::vector<Buffer> buffers;
    /// Of the temporaries.
    int64_t bytes = 0;
  };

  using Copies = std::vector<std::shared_ptr<const Constants::Copy>>;

  /// `factory` must be alive whenever this is called.
  Relay(Factory& factory, Division division, int threads);

  /// Compiles the kernels that the parts need and the whole graph does not, given any valid sizes.
  void compile(const Bindings& bindings) const;
  /// Nothing if a handover would be empty or impossible.
  std::optional<Layout> lay_out(const Bindings& bindings) const;
  /// The tensors are aligned, and the GPU's context is current. Returns the constants that follow
  /// from these sizes, since freeing them would wait for the GPU.
  Copies run(GpuWorkspace& workspace, const Layout& layout, std::span<const void* const> inputs,
             std::span<void* const> outputs) const;

 private:
  Executable draft(int part, const Bindings& bindings) const;
  std::shared_ptr<const Executable> load(int part, const Bindings& bindings) const;

  Factory& factory_;
  Division division_;
  int threads_;
  /// Each part's first executable, which holds its packs and constants on the GPU for the others.
  mutable std::vector<std::shared_ptr<const Executable>> first_;
  mutable std::vector<std::once_flag> has_first_;
};

/// Runs by a relay while its shapes are new, and by a plan of the whole graph once they recur.
class RelayPlan final : public Plan {
 public:
  using MakeWhole = std::function<std::shared_ptr<const Plan>(int64_t earlier_runs)>;

  RelayPlan(std::shared_ptr<const Relay> relay, Relay::Layout layout, MakeWhole make_whole)
      : relay_(std::move(relay)), layout_(std::move(layout)), make_whole_(std::move(make_whole)) {}

  void run(Workspace& workspace, std::span<const void* const> inputs,
           std::span<void* const> outputs, std::vector<StepRecord>* records) const override;

 private:
  std::shared_ptr<const Relay> relay_;
  Relay::Layout layout_;
  MakeWhole make_whole_;
  mutable std::mutex mutex_;
  mutable int64_t runs_ = 0;
  mutable Relay::Copies constants_;
  mutable std::shared_ptr<const Plan> whole_;
};

}  // namespace tenon::cuda
