#pragma once

#include <mutex>

#include "cuda/driver/gpu.h"
#include "graph/backend.h"
#include "tensorrt/network.h"

namespace tenon::tensorrt {

/// A plan of TensorRT's, to be run in a `ContextWorkspace`. It must be owned by a `shared_ptr`.
class NetworkPlan final : public Plan, public std::enable_shared_from_this<NetworkPlan> {
 public:
  NetworkPlan(const cuda::Gpu& gpu, const Network& network, Tensor serialized);

  const Tensor& serialized() const { return serialized_; }
  /// Puts it on the GPU, which a run otherwise does the first time.
  const std::shared_ptr<const LoadedPlan>& load() const;

  void run(Workspace& workspace, std::span<const void* const> inputs,
           std::span<void* const> outputs, std::vector<StepRecord>* records) const override;

 private:
  const cuda::Gpu& gpu_;
  Interface interface_;
  std::vector<Origin> origins_;
  Tensor serialized_;

  mutable std::mutex mutex_;
  mutable std::shared_ptr<const LoadedPlan> loaded_;
};

}  // namespace tenon::tensorrt
