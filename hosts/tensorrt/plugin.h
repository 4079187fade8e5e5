#pragma once

#include "core/cuda.h"
#include "tensorrt/fields.h"

namespace tenon::hosts::tensorrt {

/// Any operator as a layer. Its outputs are the operator's, and then one size tensor for each
/// dimension that a run finds. All tensors are in the linear format.
class Plugin final : public nvinfer1::IPluginV3,
                     public nvinfer1::IPluginV3OneCore,
                     public nvinfer1::IPluginV3OneBuild,
                     public nvinfer1::IPluginV3OneRuntime {
 public:
  using Desc = nvinfer1::PluginTensorDesc;
  using DynamicDesc = nvinfer1::DynamicPluginTensorDesc;

  /// `title` starts its errors. Throws if the operator refuses what the fields say.
  Plugin(std::string title, const Operator& exposed, Fields fields);

  nvinfer1::IPluginCapability* getCapabilityInterface(
      nvinfer1::PluginCapabilityType type) noexcept override;
  nvinfer1::IPluginV3* clone() noexcept override;

  const char* getPluginName() const noexcept override { return site_.exposed.name.c_str(); }
  const char* getPluginVersion() const noexcept override { return version_.c_str(); }
  const char* getPluginNamespace() const noexcept override { return site_.exposed.domain.c_str(); }

  int32_t getNbOutputs() const noexcept override { return output_count_; }
  int32_t getOutputDataTypes(nvinfer1::DataType* outputs, int32_t output_count,
                             const nvinfer1::DataType* inputs,
                             int32_t input_count) const noexcept override;
  int32_t getOutputShapes(const nvinfer1::DimsExprs* inputs, int32_t input_count,
                          const nvinfer1::DimsExprs* shape_inputs, int32_t shape_input_count,
                          nvinfer1::DimsExprs* outputs, int32_t output_count,
                          nvinfer1::IExprBuilder& builder) noexcept override;
  bool supportsFormatCombination(int32_t position, const DynamicDesc* tensors, int32_t input_count,
                                 int32_t output_count) noexcept override;
  int32_t configurePlugin(const DynamicDesc* inputs, int32_t input_count,
                          const DynamicDesc* outputs, int32_t output_count) noexcept override;
  size_t getWorkspaceSize(const DynamicDesc* inputs, int32_t input_count,
                          const DynamicDesc* outputs, int32_t output_count) const noexcept override;

  const nvinfer1::PluginFieldCollection* getFieldsToSerialize() noexcept override;
  nvinfer1::IPluginV3* attachToContext(nvinfer1::IPluginResourceContext* context) noexcept override;
  int32_t onShapeChange(const Desc* inputs, int32_t input_count, const Desc* outputs,
                        int32_t output_count) noexcept override;
  int32_t enqueue(const Desc* input_descs, const Desc* output_descs, const void* const* inputs,
                  void* const* outputs, void* workspace, cudaStream_t stream) noexcept override;

 private:
  /// The site, with as many inputs as the layer has.
  Site site_with(int32_t input_count) const;
  Site site_for(std::span<const DynamicDesc> inputs) const;
  /// Throws unless the layer has room for exactly these.
  void check_count(const Outputs& outputs) const;
  std::vector<nvinfer1::DataType> output_types(const Site& site) const;
  void prepare(std::span<const Desc> inputs);

  std::string title_;
  std::string version_;
  Fields fields_;
  Site site_;
  int32_t output_count_ = 1;

  /// Made for `site_` when it is first needed. Clones share it.
  std::shared_ptr<const CudaNode> node_;
  /// For `shapes_`. A clone makes its own.
  std::shared_ptr<CudaTask> task_;
  std::vector<Shape> shapes_;
  /// What `getFieldsToSerialize` last gave.
  std::optional<Fields> saved_;
  std::vector<nvinfer1::PluginField> saved_list_;
  nvinfer1::PluginFieldCollection saved_collection_;
};

}  // namespace tenon::hosts::tensorrt
