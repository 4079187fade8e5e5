#pragma once

#include "cuda/run/tuner.h"
#include "cuda/run/workspace.h"

namespace tenon::cuda {

/// Times a graph on the factory's GPU, whose context must be current. The inputs are zeros, which
/// are valid as indices too.
class GpuBench final : public Bench {
 public:
  GpuBench(Factory& factory, const Graph& graph, int threads);

  Executable draft(const Choices& choices) override;
  void compile(std::span<const Executable* const> drafts,
               const Factory::Progress& progress) override;
  std::vector<double> time(const Executable& draft) override;

 private:
  Factory& factory_;
  const Graph& graph_;
  int threads_;
  GpuWorkspace workspace_;
  std::vector<Tensor> tensors_;
  std::vector<const void*> inputs_;
  std::vector<void*> outputs_;
  /// Keeps on the GPU the constants that the next draft will probably need too.
  std::shared_ptr<const Executable> last_;
};

}  // namespace tenon::cuda
