#pragma once

#include <cstddef>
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

    int64_t units = 1;
    /// For each call of `run`, aligned to a cache line.
    int64_t scratch_bytes = 0;
    /// The inputs on which the first output may lie.
    std::vector<int> overwritable;
  };

  virtual ~CustomKernel() = default;

  /// For a node that binds no symbols. Throws if the kernel refuses these shapes.
  virtual std::shared_ptr<const Configured> configure(
      const prim::Custom& custom, std::span<const Type* const> inputs) const = 0;
  /// Configures and runs on the calling thread.
  virtual std::vector<Tensor> evaluate(const prim::Custom& custom,
                                       std::span<const Type* const> types,
                                       std::span<const Tensor> inputs) const = 0;
  virtual std::vector<std::byte> save() const = 0;
};

}  // namespace tenon
