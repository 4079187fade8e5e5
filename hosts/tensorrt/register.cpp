// The entries of a plugin library for TensorRT.

#include "tensorrt/creator.h"
#include "tensorrt/log.h"

extern "C" TENON_API void setLoggerFinder(nvinfer1::ILoggerFinder* finder) {
  tenon::hosts::tensorrt::log_to(finder);
}

extern "C" TENON_API nvinfer1::IPluginCreatorInterface* const* getCreators(int32_t& count) {
  using namespace tenon::hosts;
  // Never freed: TensorRT's registry points into it, and may outlive static objects.
  static const auto& creators = *[] {
    auto* made = new std::vector<nvinfer1::IPluginCreatorInterface*>();
    tensorrt::report("Tenon's operators", [&] {
      for (const Operator& exposed : library_operators()) {
        made->push_back(new tensorrt::Creator(exposed, library_attributes()));
      }
    });
    return made;
  }();
  count = static_cast<int32_t>(creators.size());
  return creators.data();
}
