#pragma once

#include <deque>

#include "base/fail.h"
#include "tensorrt/component.h"
#include "tensorrt/creator.h"

namespace tenon::tensorrt {

/// One model's operators as plugins. They go into the registry of a builder or a runtime, which
/// they must outlive, and not into the process's: two engines may give one name two meanings.
class Creators {
 public:
  explicit Creators(std::span<const Plugin> plugins) {
    for (const auto& [name, version, definition] : plugins) {
      creators_.emplace_back(hosts::Operator{kPluginDomain, name, version, definition});
    }
  }

  void add_to(nvinfer1::IPluginRegistry& registry) {
    for (hosts::tensorrt::Creator& creator : creators_) {
      if (!registry.registerCreator(creator, kPluginDomain)) {
        unsupported("TensorRT could not register the plugin {}", creator.getPluginName());
      }
    }
  }

 private:
  std::deque<hosts::tensorrt::Creator> creators_;
};

}  // namespace tenon::tensorrt
