#pragma once

#include <NvInferRuntime.h>

#include "core/operators.h"

namespace tenon::hosts::tensorrt {

/// Makes the `IPluginV3` of one operator. The plugin's namespace is the operator's domain, and its
/// version is the operator's in decimal. A program that links these sources can register any
/// operator with `registry.registerCreator(creator, creator.getPluginNamespace())`.
class Creator final : public nvinfer1::IPluginCreatorV3One {
 public:
  /// `attributes` are the fields that TensorRT's ONNX parser is to pass on, for nodes that have no
  /// `NodeDescription`.
  explicit Creator(Operator exposed, std::vector<std::string> attributes = {});
  Creator(const Creator&) = delete;
  Creator& operator=(const Creator&) = delete;

  const char* getPluginName() const noexcept override { return exposed_.name.c_str(); }
  const char* getPluginVersion() const noexcept override { return version_.c_str(); }
  const char* getPluginNamespace() const noexcept override { return exposed_.domain.c_str(); }
  const nvinfer1::PluginFieldCollection* getFieldNames() noexcept override { return &collection_; }
  nvinfer1::IPluginV3* createPlugin(const char* name, const nvinfer1::PluginFieldCollection* fields,
                                    nvinfer1::TensorRTPhase phase) noexcept override;

 private:
  Operator exposed_;
  std::string version_;
  std::vector<std::string> attributes_;
  std::vector<nvinfer1::PluginField> fields_;
  nvinfer1::PluginFieldCollection collection_;
};

/// Where plugins say why they failed. Without one, that is standard error.
void log_to(nvinfer1::ILoggerFinder* finder) noexcept;

}  // namespace tenon::hosts::tensorrt
