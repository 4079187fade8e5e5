#pragma once

#include "cuda/run/workspace.h"
#include "tensorrt/component.h"

namespace tenon::tensorrt {

/// A GPU's workspace, and one caller's contexts of TensorRT.
class ContextWorkspace final : public Workspace {
 public:
  /// The GPU's context must be current, here and in the methods that `Workspace` lacks.
  ContextWorkspace(const cuda::Gpu& gpu, int threads);
  ~ContextWorkspace() override;

  void begin(std::optional<void*> stream) override { inner_.begin(stream); }
  Tensor allocate(DType dtype, const Shape& shape) override {
    return inner_.allocate(dtype, shape);
  }
  void copy(const Tensor& from, const Tensor& to) override { inner_.copy(from, to); }
  void enqueue(const std::function<void(void* stream)>& work) override { inner_.enqueue(work); }
  void wait() override { inner_.wait(); }
  void end(bool failed) override { inner_.end(failed); }

  cuda::GpuWorkspace& inner() { return inner_; }
  /// Queues the plan from a context, which is made on the first call and kept while `owner` lives.
  void launch(const std::shared_ptr<const void>& owner,
              const std::shared_ptr<const LoadedPlan>& plan, std::span<void* const> inputs,
              std::span<void* const> outputs);

 private:
  struct Entry {
    std::shared_ptr<const LoadedPlan> plan;
    std::unique_ptr<LoadedPlan::Context> context;
  };

  void wait_for_contexts() const;

  cuda::GpuWorkspace inner_;
  /// Follows the work of all contexts.
  cuda::Owned<cuda::api::Event> launched_;
  std::map<std::weak_ptr<const void>, Entry, std::owner_less<>> contexts_;
};

}  // namespace tenon::tensorrt
