#include "onnxruntime/kernel.h"

#include <algorithm>
#include <utility>

namespace tenon::hosts::onnxruntime {
namespace {

Input declared_type(const OrtKernelInfo* info, size_t index) {
  const Owned<OrtTypeInfo> type(ask<OrtTypeInfo*>(api().KernelInfo_GetInputTypeInfo, info, index),
                                api().ReleaseTypeInfo);
  return to_input(
      ask<const OrtTensorTypeAndShapeInfo*>(api().CastTypeInfoToTensorInfo, type.get()));
}

bool is_left_out(const OrtKernelInfo* info, size_t index) {
  return ask<size_t>(api().KernelInfo_GetInputName, info, index, nullptr) <= 1;
}

/// Up to the last that is there.
size_t count_inputs(const OrtKernelInfo* info) {
  auto count = ask<size_t>(api().KernelInfo_GetInputCount, info);
  while (count > 0 && is_left_out(info, count - 1)) --count;
  return count;
}

Input declared_input(const OrtKernelInfo* info, size_t index) {
  if (is_left_out(info, index)) {
    throw UnsupportedError("in ONNX Runtime only its last inputs can be left out");
  }
  int is_constant = 0;
  const auto* value =
      ask<const OrtValue*>(api().KernelInfoGetConstantInput_tensor, info, index, &is_constant);
  if (is_constant == 0) return declared_type(info, index);
  const Tensor weight = to_tensor(value);
  return {weight.dtype(), weight.shape(), weight};
}

/// An input whose rank is not known looks like a scalar.
bool has_sure_rank(const Input& input) {
  return input.constant || !input.shape.empty();
}

void in_parallel(const OrtKernelContext* context, int64_t count,
                 std::function<void(int64_t)> work) {
  const auto call = [](void* given, size_t index) {
    (*static_cast<decltype(work)*>(given))(static_cast<int64_t>(index));
  };
  check(api().KernelContext_ParallelFor(context, call, count, 0, &work));
}

}  // namespace

Kernel::Kernel(const Operator& exposed, const OrtKernelInfo* info)
    : name_(to_string(exposed)),
      info_(ask<OrtKernelInfo*>(api().CopyKernelInfo, info), api().ReleaseKernelInfo),
      input_count_(count_inputs(info)),
      output_count_(ask<size_t>(api().KernelInfo_GetOutputCount, info)),
      site_{.exposed = exposed, .lookup = [this](const std::string& name, int32_t kind) {
              return find_attribute(info_.get(), name.c_str(), kind);
            }} {
  std::vector<Input>& inputs = site_.description.inputs;
  inputs.resize(input_count_);
  for (size_t index = 0; index < inputs.size(); ++index)
    inputs[index] = declared_input(info, index);
  if (std::ranges::all_of(inputs, has_sure_rank)) initialise();
}

void Kernel::initialise() {
  node_.reset();
  tasks_.clear();
  const Outputs outputs = infer(site_);
  if (output_count_ > outputs.tensors.size()) {
    throw InvalidError("the node has " + std::to_string(output_count_) +
                       " outputs, but the operator gives " +
                       std::to_string(outputs.tensors.size()));
  }
  node_ = make_node(site_);
}

std::shared_ptr<const Task> Kernel::task_for(std::span<const Tensor> inputs) {
  std::vector<Shape> shapes(inputs.size());
  std::ranges::transform(inputs, shapes.begin(), &Tensor::shape);

  const std::scoped_lock lock(mutex_);
  for (const auto& [known, task] : tasks_) {
    if (known == shapes) return task;
  }
  if (loosen(site_.description, shapes) || !node_) initialise();

  constexpr size_t kMostTasks = 16;
  if (tasks_.size() == kMostTasks) tasks_.pop_back();
  return tasks_.emplace_front(shapes, node_->prepare(shapes)).second;
}

void Kernel::compute(OrtKernelContext* context) {
  std::vector<Tensor> inputs(input_count_);
  for (size_t index = 0; index < inputs.size(); ++index) {
    inputs[index] = to_tensor(ask<const OrtValue*>(api().KernelContext_GetInput, context, index));
  }
  std::vector<Tensor> unwanted;
  const auto allocate = [&](int output, DType dtype, const Shape& shape) {
    auto* value = std::cmp_less(output, output_count_)
                      ? ask<OrtValue*>(api().KernelContext_GetOutput, context, output, shape.data(),
                                       shape.size())
                      : nullptr;
    if (value == nullptr) return unwanted.emplace_back(dtype, shape).data();
    const Tensor tensor = to_tensor(value);
    if (tensor.dtype() != dtype) {
      throw InvalidError("output " + std::to_string(output) + " is " + std::string(name_of(dtype)) +
                         ", but the model declares " + std::string(name_of(tensor.dtype())));
    }
    return tensor.data();
  };
  task_for(inputs)->run(inputs, allocate, std::bind_front(in_parallel, context));
}

}  // namespace tenon::hosts::onnxruntime
