#include "onnxruntime/inference.h"

#include <algorithm>
#include <atomic>

namespace tenon::hosts::onnxruntime {
namespace {

using Names = std::vector<const char*>;

/// ONNX Runtime takes dimensions of one name to be equal, and shares memory on the strength of it.
/// The counter's address sets this library's names apart from those of another.
std::string fresh_name() {
  static std::atomic<int64_t> count;
  return "tenon_" + std::to_string(reinterpret_cast<uintptr_t>(&count)) + "_" +
         std::to_string(++count);
}

/// Weights cannot be read yet. Ones stand in for whatever could be one, which settles the types
/// and ranks of the outputs but none of their sizes.
Outputs infer_with_stand_ins(Site site) {
  for (Input& input : site.description.inputs) {
    if (std::ranges::count(input.shape, NodeDescription::kUnknown) > 0) continue;
    const Tensor ones(DType::u8, input.shape);
    std::ranges::fill(ones.values<uint8_t>(), 1);
    input.constant = converted(ones, input.dtype);
  }
  Outputs outputs = infer(site);
  for (Outputs::Output& output : outputs.tensors) {
    std::ranges::fill(output.shape, Formula{Formula::Kind::found});
  }
  return outputs;
}

Outputs infer_without_weights(const Site& site) {
  try {
    return infer(site);
  } catch (const Error&) {
    return infer_with_stand_ins(site);
  }
}

void set_output(OrtShapeInferContext* context, size_t index, const Outputs::Output& output,
                const std::vector<Names>& input_names) {
  Shape shape;
  std::vector<std::string> names;
  for (const Formula& dim : output.shape) {
    const bool fixed = dim.kind == Formula::Kind::constant;
    const char* name = dim.kind == Formula::Kind::input ? input_names[dim.value][dim.axis] : "";
    shape.push_back(fixed ? dim.value : NodeDescription::kUnknown);
    names.push_back(fixed || *name != '\0' ? name : fresh_name());
  }
  Names pointers(names.size());
  std::ranges::transform(names, pointers.begin(), &std::string::c_str);

  const Owned<OrtTensorTypeAndShapeInfo> type(
      ask<OrtTensorTypeAndShapeInfo*>(api().CreateTensorTypeAndShapeInfo),
      api().ReleaseTensorTypeAndShapeInfo);
  check(api().SetTensorElementType(type.get(), to_element_type(output.dtype)));
  check(api().SetDimensions(type.get(), shape.data(), shape.size()));
  check(api().SetSymbolicDimensions(type.get(), pointers.data(), pointers.size()));
  // This fails for an output that the node leaves out, and nothing else tells how many it has.
  succeeded(api().ShapeInferContext_SetOutputTypeShape(context, index, type.get()));
}

}  // namespace

void infer_outputs(const Operator& exposed, OrtShapeInferContext* context) {
  Site site{.exposed = exposed, .lookup = [&](const std::string& name, int32_t /*kind*/) {
              return find_attribute(context, name.c_str());
            }};
  std::vector<Names> names(ask<size_t>(api().ShapeInferContext_GetInputCount, context));
  for (size_t index = 0; index < names.size(); ++index) {
    const auto* type =
        ask<OrtTensorTypeAndShapeInfo*>(api().ShapeInferContext_GetInputTypeShape, context, index);
    names[index].resize(site.description.inputs.emplace_back(to_input(type)).shape.size());
    // An unknown rank looks like a scalar's here, and a wrong shape would be folded into results.
    if (names[index].empty()) return;
    check(api().GetSymbolicDimensions(type, names[index].data(), names[index].size()));
  }
  const Outputs outputs = infer_without_weights(site);
  for (size_t index = 0; index < outputs.tensors.size(); ++index) {
    set_output(context, index, outputs.tensors[index], names);
  }
}

}  // namespace tenon::hosts::onnxruntime
