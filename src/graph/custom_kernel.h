#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "graph/primitives.h"

namespace tenon {

/// What the graph and the back ends see of a plugin's kernel, initialised for one node. Any thread
/// may call it. Types and tensors are those of the graph: as stored, and without absent inputs.
class CustomKernel {
 public:
  /// The kernel, made ready for one set of shapes.
  class Configured {
   public:
    virtual ~Configured() = default;

    /// Runs units `begin` to `end` - 1 on dense operands. It allocates nothing.
    virtual void run(std::span<void* const> inputs, std::span<void* const> outputs, int64_t begin,
                     int64_t end, std::byte* scratch) const = 0;
    /// For a GPU: queues all of the work on `stream`. `workspace` has `workspace_bytes` there.
    virtual void enqueue(std::span<void* const> inputs, std::span<void* const> outputs,
                         void* workspace, void* stream) const = 0;

    int64_t units = 1;
    /// For each call of `run`, aligned to a cache line.
    int64_t scratch_bytes = 0;
    /// The inputs on which the first output may lie.
    std::vector<int> overwritable;
    int64_t workspace_bytes = 0;
    /// Whether a CUDA graph can capture `enqueue`.
    bool capturable = false;
  };

  /// How `evaluate` reaches the kernel's device. The defaults serve the CPU.
  struct Queue {
    void* stream = nullptr;
    /// What it gives must stay usable by work that was queued before the tensor was dropped.
    std::function<Tensor(DType, Shape)> allocate = [](DType dtype, Shape shape) {
      return Tensor(dtype, std::move(shape));
    };
  };

  virtual ~CustomKernel() = default;

  /// What it was initialised for. On a GPU, that one's context must be current in every call.
  virtual Device device() const = 0;
  /// For a node that binds no symbols. Throws if the kernel refuses these shapes.
  virtual std::shared_ptr<const Configured> configure(
      const prim::Custom& custom, std::span<const Type* const> inputs) const = 0;
  /// Configures and runs on the calling thread. The tensors are on the kernel's device.
  virtual std::vector<Tensor> evaluate(const prim::Custom& custom,
                                       std::span<const Type* const> types,
                                       std::span<const Tensor> inputs,
                                       const Queue& queue) const = 0;
  virtual std::vector<std::byte> save() const = 0;
};

/// False for a node whose results the host cannot work out ahead, even from constants.
inline bool runs_on_host(const Primitive& primitive) {
  const auto* custom = std::get_if<prim::Custom>(&primitive);
  return custom == nullptr || custom->kernel == nullptr || custom->kernel->device() == Device();
}

}  // namespace tenon
