#include "tensorrt/component.h"

#include "base/fail.h"
#include "plugin/component.h"

namespace tenon::tensorrt {

const Component& component() {
  static const Component* const opened = reinterpret_cast<decltype(&tenon_open_tensorrt)>(
      plugin::find_in_component("libtenon_tensorrt.so", "tenon_open_tensorrt",
                                "device 'tensorrt' needs Tenon's optional TensorRT component: "
                                "build Tenon with TENSORRT_ROOT set to an installation of "
                                "TensorRT 10 or 11, or use device 'cuda'"))();
  return *opened;
}

}  // namespace tenon::tensorrt
