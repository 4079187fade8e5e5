#include "tensorrt/creator.h"

#include "core/cuda.h"
#include "tensorrt/log.h"
#include "tensorrt/plugin.h"

namespace tenon::hosts::tensorrt {

Creator::Creator(Operator exposed, std::vector<std::string> attributes)
    : exposed_(std::move(exposed)),
      version_(std::to_string(exposed_.version)),
      attributes_(std::move(attributes)),
      fields_{{NodeDescription::kAttribute, nullptr, nvinfer1::PluginFieldType::kINT8}} {
  for (const std::string& name : attributes_) fields_.emplace_back(name.c_str());
  collection_ = {static_cast<int32_t>(fields_.size()), fields_.data()};
}

nvinfer1::IPluginV3* Creator::createPlugin(const char* name,
                                           const nvinfer1::PluginFieldCollection* fields,
                                           nvinfer1::TensorRTPhase phase) noexcept {
  nvinfer1::IPluginV3* plugin = nullptr;
  const std::string title =
      "layer '" + std::string(name != nullptr ? name : "") + "' (" + to_string(exposed_) + ")";
  report(title, [&] {
    plugin = std::make_unique<Plugin>(title, exposed_, Fields(fields, attributes_)).release();
    if (phase == nvinfer1::TensorRTPhase::kBUILD && is_staged({exposed_})) {
      log(nvinfer1::ILogger::Severity::kWARNING,
          title +
              " has no kernel for the GPU. It runs on the CPU, waits for the stream, and cannot be "
              "captured in a CUDA graph");
    }
  });
  return plugin;
}

}  // namespace tenon::hosts::tensorrt
