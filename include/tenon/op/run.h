#pragma once

#include <initializer_list>

#include "tenon/op/tensor.h"

namespace tenon::op {

/// A node's inputs and outputs. While a kernel is configured they have no data.
class Tensors {
 public:
  explicit Tensors(const TenonTensors& tensors) : tensors_(&tensors) {}

  int input_count() const { return tensors_->input_count; }
  int output_count() const { return tensors_->output_count; }
  bool has_input(int index) const {
    return index >= 0 && index < input_count() && tensors_->inputs[index] != nullptr;
  }

  Tensor input(int index) const {
    require(has_input(index), "the operator asked for an input that the node lacks");
    return Tensor(*tensors_->inputs[index]);
  }
  Tensor output(int index) const {
    require(index >= 0 && index < output_count(),
            "the operator asked for an output that it did not declare");
    return Tensor(*tensors_->outputs[index]);
  }

 private:
  const TenonTensors* tensors_;
};

struct Configuration {
  /// The work is this many units, which may run in any order and at the same time.
  int64_t units = 1;
  /// Scratch memory for each call of `run`, on its device and aligned to 64 bytes.
  int64_t workspace_bytes = 0;
};

/// One call of a kernel: the window of units `begin()` to `end()` - 1.
class Run : public Tensors {
 public:
  explicit Run(const TenonRun& run) : Tensors(*run.tensors), run_(&run) {}

  int64_t begin() const { return run_->begin; }
  int64_t end() const { return run_->end; }
  template <class T>
  T* workspace() const {
    return static_cast<T*>(run_->workspace);
  }
  /// On a GPU, the `cudaStream_t` on which to queue the work.
  void* stream() const { return run_->stream; }
  /// The widest vectors to use, in bytes, or 0 for any.
  int vector_bytes() const { return run_->vector_bytes; }

  /// Gives its shape and its memory to an output that has a dimension from `Node::sized_by_run`.
  Tensor allocate(int output, std::span<const int64_t> shape) const {
    const TenonTensor* result = nullptr;
    detail::call(run_->allocate, run_->host, output, shape.data(),
                 static_cast<int32_t>(shape.size()), &result);
    return Tensor(*result);
  }
  Tensor allocate(int output, std::initializer_list<int64_t> shape) const {
    return allocate(output, std::span(shape.begin(), shape.size()));
  }

 private:
  const TenonRun* run_;
};

}  // namespace tenon::op
