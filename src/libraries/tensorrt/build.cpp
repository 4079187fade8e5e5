#include "libraries/tensorrt/build.h"

#include <algorithm>

#include "libraries/tensorrt/creators.h"
#include "libraries/tensorrt/libraries.h"
#include "libraries/tensorrt/logger.h"
#include "tensorrt/types.h"

namespace tenon::tensorrt {
namespace {

/// Types come from the model, and the builder changes none. From TensorRT 11 on, that is the rule.
nvinfer1::NetworkDefinitionCreationFlags strongly_typed() {
#if NV_TENSORRT_MAJOR == 10
  return 1U << static_cast<int>(nvinfer1::NetworkDefinitionCreationFlag::kSTRONGLY_TYPED);
#else
  return 0;
#endif
}

/// The parser narrows some types with only a warning, and the plan would then misread its tensors.
void check_agrees(const nvinfer1::ITensor& tensor, std::span<const Binding> bindings) {
  const auto binding = std::ranges::find(bindings, tensor.getName(), &Binding::name);
  if (binding == bindings.end()) unsupported("TensorRT added the port '{}'", tensor.getName());
  const DType dtype = tensor.getType() == nvinfer1::DataType::kINT8
                          ? DType::i8
                          : hosts::tensorrt::to_dtype(tensor.getType());
  const Shape shape = hosts::tensorrt::to_shape(tensor.getDimensions());
  if (dtype != binding->dtype || shape != binding->shape) {
    unsupported("TensorRT makes {}{} of a tensor of {}{}; use device 'cuda'", name_of(dtype), shape,
                name_of(binding->dtype), binding->shape);
  }
}

}  // namespace

std::vector<std::byte> build_plan(std::span<const std::byte> onnx, const Interface& interface,
                                  bool allow_tf32) {
#ifdef TRT_MAJOR_RTX
  // Its parser would end the process.
  if (!interface.plugins.empty()) {
    unsupported("TensorRT-RTX has no plugin layers, which {} needs; use device 'cuda'",
                interface.plugins.front().name);
  }
#endif
  const Transcript transcript;
  Creators creators(interface.plugins);
  const std::unique_ptr builder = make_builder();
  creators.add_to(builder->getPluginRegistry());
  const std::unique_ptr<nvinfer1::INetworkDefinition> network(
      builder->createNetworkV2(strongly_typed()));
  const std::unique_ptr<nvinfer1::IBuilderConfig> config(builder->createBuilderConfig());
  if (!network || !config) throw Error(transcript.failure("make a network"));

  // It holds the weights until the plan is built.
  const std::unique_ptr parser = make_parser(*network);
  if (!parser->parse(onnx.data(), onnx.size())) {
    std::string message = transcript.failure("parse the model");
    // The log may have gone to a logger that the program gave TensorRT earlier.
    for (int index = 0; index < parser->getNbErrors(); ++index) {
      const nvonnxparser::IParserError& error = *parser->getError(index);
      if (message.find(error.desc()) != std::string::npos) continue;
      message += fmt::format("\n  node '{}': {}", error.nodeName(), error.desc());
    }
    throw UnsupportedError(message);
  }
  for (int index = 0; index < network->getNbInputs(); ++index) {
    check_agrees(*network->getInput(index), interface.inputs);
  }
  for (int index = 0; index < network->getNbOutputs(); ++index) {
    check_agrees(*network->getOutput(index), interface.outputs);
  }

  if (!allow_tf32) config->clearFlag(nvinfer1::BuilderFlag::kTF32);
  const std::unique_ptr<nvinfer1::IHostMemory> plan(
      builder->buildSerializedNetwork(*network, *config));
  if (!plan) throw UnsupportedError(transcript.failure("build a plan"));
  const auto* first = static_cast<const std::byte*>(plan->data());
  return {first, first + plan->size()};
}

}  // namespace tenon::tensorrt
