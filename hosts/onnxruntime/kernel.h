#pragma once

#include <deque>
#include <mutex>

#include "onnxruntime/api.h"

namespace tenon::hosts::onnxruntime {

/// One node of a session. Several threads may run it at once.
class Kernel {
 public:
  /// Throws if the operator refuses the node.
  Kernel(const Operator& exposed, const OrtKernelInfo* info);

  const std::string& name() const { return name_; }
  void compute(OrtKernelContext* context);

 private:
  /// Validates and initialises for the site as it stands.
  void initialise();
  std::shared_ptr<const Task> task_for(std::span<const Tensor> inputs);

  std::string name_;
  Owned<OrtKernelInfo> info_;
  size_t input_count_;
  size_t output_count_;

  std::mutex mutex_;
  Site site_;
  /// Null until the ranks of the inputs are known.
  std::unique_ptr<const Node> node_;
  /// The latest, by the shapes of the inputs.
  std::deque<std::pair<std::vector<Shape>, std::shared_ptr<const Task>>> tasks_;
};

}  // namespace tenon::hosts::onnxruntime
