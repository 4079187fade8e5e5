#pragma once

#include <NvInferRuntime.h>

#include "tenon/node_description.h"

/// A test double, which is not TensorRT: it calls a plugin in the order that TensorRT's headers
/// document, and throws where TensorRT would stop.
namespace tenon::test {

/// Opens a plugin library as TensorRT's registry does. Null if it lacks the creator.
nvinfer1::IPluginCreatorV3One* find_creator(const char* library, std::string_view space,
                                            std::string_view name, std::string_view version = "1");

/// What plugins have logged since the last call.
std::string take_log();

bool has_gpu();

/// An input of a layer, with -1 for the dimensions that are free up to `most`.
struct LayerInput {
  nvinfer1::DataType type;
  Shape declared;
  Shape most;
};

class Layer {
 public:
  /// Builds, serialises, destroys the plugin, makes it again from the plan, and attaches it.
  Layer(nvinfer1::IPluginCreatorV3One& creator, const std::vector<nvinfer1::PluginField>& fields,
        std::vector<LayerInput> inputs);
  Layer(const Layer&) = delete;
  Layer& operator=(const Layer&) = delete;
  ~Layer();

  const std::vector<nvinfer1::DataType>& output_types() const { return output_types_; }
  size_t workspace_bytes() const { return workspace_bytes_; }
  /// The plugin's expressions, evaluated. Without `outputs`, size tensors are at their bounds.
  std::vector<Shape> output_shapes(std::span<const Shape> inputs,
                                   std::span<const Tensor> outputs = {}) const;

  /// On the GPU, directly or from a CUDA graph. Throws if the plugin writes beyond a buffer.
  std::vector<Tensor> run(std::span<const Tensor> inputs, bool captured = false);

 private:
  class Expressions;

  void describe_outputs(nvinfer1::IPluginV3OneBuild& plugin);
  void configure(nvinfer1::IPluginV3OneBuild& plugin);

  std::vector<LayerInput> inputs_;
  std::unique_ptr<Expressions> expressions_;
  std::vector<nvinfer1::DataType> output_types_;
  std::vector<nvinfer1::DimsExprs> output_dims_;
  size_t workspace_bytes_ = 0;
  std::unique_ptr<nvinfer1::IPluginV3> attached_;
};

}  // namespace tenon::test
