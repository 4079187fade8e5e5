#pragma once

#include "core/node.h"

/// Operators inside a host whose tensors are on an NVIDIA GPU. All calls use the calling thread's
/// current GPU.
namespace tenon::hosts {

/// A node, made ready for one set of shapes. It serves one caller at a time.
class CudaTask {
 public:
  virtual ~CudaTask() = default;

  /// It needs no GPU to say so.
  virtual int64_t workspace_bytes() const = 0;
  /// Compiles and loads what `enqueue` needs, which it otherwise does itself the first time.
  virtual void load() = 0;
  /// Tensors are row-major. An output that the run sizes has room for its most, and the outputs
  /// are followed by an int32 for each such size. `workspace` is aligned to 64 bytes.
  virtual void enqueue(std::span<const void* const> inputs, std::span<void* const> outputs,
                       void* workspace, void* stream) = 0;
};

class CudaNode {
 public:
  virtual ~CudaNode() = default;

  /// As for `Node`.
  virtual std::unique_ptr<CudaTask> prepare(std::span<const Shape> shapes) const = 0;
  virtual State save() const = 0;
};

/// True for a kernel that has no code for the GPU. Its task waits for the stream, and copies the
/// tensors to the CPU and back.
inline bool is_staged(const Site& site) {
  return !is_pointwise(site) && (site.exposed.definition->kernel->devices >> TENON_CUDA & 1) == 0;
}

/// The site must be `on_gpu`.
TENON_API std::unique_ptr<const CudaNode> make_cuda_node(const Site& site);

}  // namespace tenon::hosts
