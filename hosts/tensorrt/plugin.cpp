#include "tensorrt/plugin.h"

#include <algorithm>

#include "tensorrt/log.h"
#include "tensorrt/types.h"

namespace tenon::hosts::tensorrt {
namespace {

using nvinfer1::DataType;

/// A builder may run in float16 what the model has in float32, weights included. True if it
/// differs.
bool set_type(NodeDescription& description, size_t index, DataType type) {
  Input& input = description.inputs[index];
  const DType dtype = to_dtype(type);
  if (dtype == input.dtype) return false;
  input.dtype = dtype;
  if (input.constant) input.constant = converted(*input.constant, dtype);
  description.state.reset();
  return true;
}

void set_shape(NodeDescription& description, size_t index, Shape shape) {
  Input& input = description.inputs[index];
  if (shape == input.shape) return;
  if (input.constant) {
    throw InvalidError("input " + std::to_string(index) + " lacks the shape of its weight");
  }
  input.shape = std::move(shape);
  description.state.reset();
}

int32_t count_of(const Outputs& outputs) {
  return static_cast<int32_t>(outputs.tensors.size() + outputs.most.size());
}

}  // namespace

Plugin::Plugin(std::string title, const Operator& exposed, Fields fields)
    : title_(std::move(title)),
      version_(std::to_string(exposed.version)),
      fields_(std::move(fields)),
      site_(fields_.to_site(exposed)) {
  if (!site_.description.inputs.empty()) {
    output_count_ = count_of(infer(site_));
  } else if (!is_pointwise(site_)) {
    throw InvalidError(
        "TensorRT asks for its outputs before it shows its inputs. Make the model with 'tenon "
        "export --host tensorrt', or give the inputs' ranks in the field " +
        std::string(Fields::kRanks));
  }
}

nvinfer1::IPluginCapability* Plugin::getCapabilityInterface(
    nvinfer1::PluginCapabilityType type) noexcept {
  switch (type) {
    case nvinfer1::PluginCapabilityType::kCORE: return static_cast<IPluginV3OneCore*>(this);
    case nvinfer1::PluginCapabilityType::kBUILD: return static_cast<IPluginV3OneBuild*>(this);
    case nvinfer1::PluginCapabilityType::kRUNTIME: return static_cast<IPluginV3OneRuntime*>(this);
  }
  return nullptr;
}

nvinfer1::IPluginV3* Plugin::clone() noexcept {
  Plugin* copy = nullptr;
  report(title_, [&] {
    copy = std::make_unique<Plugin>(*this).release();
    copy->task_.reset();
  });
  return copy;
}

int32_t Plugin::getOutputDataTypes(DataType* outputs, int32_t /*output_count*/,
                                   const DataType* inputs, int32_t input_count) const noexcept {
  return report(title_, [&] {
    Site site = site_with(input_count);
    for (int32_t index = 0; index < input_count; ++index) {
      set_type(site.description, index, inputs[index]);
    }
    std::ranges::copy(output_types(site), outputs);
  });
}

int32_t Plugin::getOutputShapes(const nvinfer1::DimsExprs* inputs, int32_t input_count,
                                const nvinfer1::DimsExprs* /*shape_inputs*/,
                                int32_t shape_input_count, nvinfer1::DimsExprs* outputs,
                                int32_t output_count, nvinfer1::IExprBuilder& builder) noexcept {
  return report(title_, [&] {
    if (shape_input_count != 0) throw UnsupportedError("it takes no shape inputs");
    Site site = site_with(input_count);
    for (int32_t index = 0; index < input_count; ++index) {
      set_shape(site.description, index, to_shape(inputs[index]));
    }
    const Outputs inferred = infer_shapes(site);
    check_count(inferred);
    express(inferred, std::span(inputs, input_count), builder, std::span(outputs, output_count));
  });
}

bool Plugin::supportsFormatCombination(int32_t position, const DynamicDesc* tensors,
                                       int32_t input_count, int32_t /*output_count*/) noexcept {
  const Desc& tensor = tensors[position].desc;
  if (tensor.format != nvinfer1::TensorFormat::kLINEAR) return false;
  // The operator judges its inputs together, and those after `position` are not chosen yet.
  if (position < input_count - 1) return true;
  try {
    const std::vector<DataType> types = output_types(site_for(std::span(tensors, input_count)));
    return position < input_count || types[position - input_count] == tensor.type;
  } catch (const std::exception&) {
    return false;
  }
}

int32_t Plugin::configurePlugin(const DynamicDesc* inputs, int32_t input_count,
                                const DynamicDesc* /*outputs*/, int32_t /*output_count*/) noexcept {
  return report(title_, [&] {
    Site site = site_for(std::span(inputs, input_count));
    node_ = make_cuda_node(site);
    site_ = std::move(site);
    task_.reset();
  });
}

size_t Plugin::getWorkspaceSize(const DynamicDesc* inputs, int32_t input_count,
                                const DynamicDesc* /*outputs*/,
                                int32_t /*output_count*/) const noexcept {
  int64_t most = 0;
  report(title_, [&] {
    const std::span given(inputs, input_count);
    const std::unique_ptr<const CudaNode> node = make_cuda_node(site_for(given));
    for (const auto bound : {&DynamicDesc::max, &DynamicDesc::opt}) {
      std::vector<Shape> shapes;
      for (const DynamicDesc& input : given) shapes.push_back(to_shape(input.*bound));
      most = std::max(most, node->prepare(shapes)->workspace_bytes());
    }
  });
  return most;
}

const nvinfer1::PluginFieldCollection* Plugin::getFieldsToSerialize() noexcept {
  const int32_t status = report(title_, [&] {
    NodeDescription description = site_.description;
    if (node_) description.state = node_->save();
    saved_ = fields_.saved(description);
    saved_list_ = saved_->list();
    saved_collection_ = {static_cast<int32_t>(saved_list_.size()), saved_list_.data()};
  });
  return status == 0 ? &saved_collection_ : nullptr;
}

nvinfer1::IPluginV3* Plugin::attachToContext(
    nvinfer1::IPluginResourceContext* /*context*/) noexcept {
  return clone();
}

int32_t Plugin::onShapeChange(const Desc* inputs, int32_t input_count, const Desc* /*outputs*/,
                              int32_t /*output_count*/) noexcept {
  return report(title_, [&] {
    if (std::ssize(site_.description.inputs) != input_count) site_ = site_with(input_count);
    prepare(std::span(inputs, input_count));
  });
}

int32_t Plugin::enqueue(const Desc* input_descs, const Desc* /*output_descs*/,
                        const void* const* inputs, void* const* outputs, void* workspace,
                        cudaStream_t stream) noexcept {
  return report(title_, [&] {
    const size_t input_count = site_.description.inputs.size();
    prepare(std::span(input_descs, input_count));
    if (workspace == nullptr && task_->workspace_bytes() > 0) throw Error("it got no workspace");
    task_->enqueue(std::span(inputs, input_count), std::span(outputs, output_count_), workspace,
                   stream);
  });
}

Site Plugin::site_with(int32_t input_count) const {
  Site site = site_;
  std::vector<Input>& inputs = site.description.inputs;
  if (!inputs.empty() && std::ssize(inputs) != input_count) {
    throw InvalidError("it has " + std::to_string(input_count) + " inputs, but was made for " +
                       std::to_string(inputs.size()));
  }
  inputs.resize(input_count);
  return site;
}

Site Plugin::site_for(std::span<const DynamicDesc> inputs) const {
  Site site = site_with(static_cast<int32_t>(inputs.size()));
  for (size_t index = 0; index < inputs.size(); ++index) {
    set_type(site.description, index, inputs[index].desc.type);
    set_shape(site.description, index, to_shape(inputs[index].desc.dims));
  }
  return site;
}

void Plugin::check_count(const Outputs& outputs) const {
  if (count_of(outputs) != output_count_) {
    throw InvalidError("its shape rule now gives another number of outputs than it did at first");
  }
}

std::vector<DataType> Plugin::output_types(const Site& site) const {
  const Outputs outputs = infer(site);
  check_count(outputs);
  std::vector<DataType> types(output_count_, DataType::kINT32);
  std::ranges::transform(outputs.tensors, types.begin(), to_data_type, &Outputs::Output::dtype);
  return types;
}

void Plugin::prepare(std::span<const Desc> inputs) {
  std::vector<Shape> shapes;
  for (size_t index = 0; index < inputs.size(); ++index) {
    shapes.push_back(to_shape(inputs[index].dims));
    if (set_type(site_.description, index, inputs[index].type)) node_.reset();
  }
  if (node_ && task_ && shapes == shapes_) return;
  task_.reset();
  if (loosen(site_.description, shapes)) node_.reset();
  if (!node_) node_ = make_cuda_node(site_);
  task_ = node_->prepare(shapes);
  shapes_ = std::move(shapes);
  task_->load();
}

}  // namespace tenon::hosts::tensorrt
