#pragma once

#include <functional>

#include "graph/custom_kernel.h"
#include "plugin/signature.h"

namespace tenon::plugin {

/// A kernel, configured for one set of shapes.
class Launch final : public CustomKernel::Configured {
 public:
  /// Gives memory to an output that the run sizes. The shape is as it is stored.
  using Allocate = std::function<void*(int output, const Shape& shape)>;

  struct Call {
    /// Without those that are left out.
    std::span<void* const> inputs;
    /// Null for those that the run sizes.
    std::span<void* const> outputs;
    int64_t begin = 0;
    int64_t end = 0;
    /// `scratch_bytes` on the host. On the CPU, the kernel's workspace is at their end.
    std::byte* scratch = nullptr;
    int vector_bytes = 0;
    Allocate allocate;
    /// For a GPU.
    void* workspace = nullptr;
    void* stream = nullptr;
  };

  /// `signature` is the answer for `operands`, whose dimensions are constants. `instance` keeps
  /// `kernel` alive.
  Launch(const TenonKernel& kernel, std::shared_ptr<const void> instance,
         std::vector<Operand> operands, Signature signature, Device device = {});
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;

  const Signature& signature() const { return signature_; }
  /// As it is stored. Absent if a run sizes the output.
  std::optional<Shape> output_shape(size_t output) const;
  /// The pairs (output, input) that may share memory, with inputs counted as in `Call`.
  std::vector<std::pair<int, int>> in_place() const;

  void run(const Call& given) const;
  void run(std::span<void* const> inputs, std::span<void* const> outputs, int64_t begin,
           int64_t end, std::byte* scratch) const override;
  void enqueue(std::span<void* const> inputs, std::span<void* const> outputs, void* workspace,
               void* stream) const override;

 private:
  class Allocator;

  void add_tensor(const Type& type, const Shape& shape, Layout layout);
  /// Copies the descriptions into `scratch`, where one call can give them data.
  TenonTensors show(std::byte* scratch) const;

  const TenonKernel& kernel_;
  std::shared_ptr<const void> instance_;
  std::vector<Operand> operands_;
  Signature signature_;
  Device device_;
  std::deque<TenonQuantization> quantizations_;
  /// The inputs that are present, and then the outputs.
  std::vector<TenonTensor> tensors_;
  int64_t workspace_offset_ = 0;
  /// Last, so that it is released before the instance.
  std::shared_ptr<void> prepared_;
};

}  // namespace tenon::plugin
