// The optional component: TensorRT's own parser, builder and runtime.

#include "libraries/tensorrt/build.h"
#include "libraries/tensorrt/libraries.h"
#include "libraries/tensorrt/load.h"

namespace tenon::tensorrt {
namespace {

class Installed final : public Component {
 public:
  std::string version() const override { return version_; }

  std::vector<std::byte> build(std::span<const std::byte> onnx, const Interface& interface,
                               bool allow_tf32) const override {
    return build_plan(onnx, interface, allow_tf32);
  }

  std::unique_ptr<const LoadedPlan> load(std::span<const std::byte> plan,
                                         const Interface& interface) const override {
    return load_plan(plan, interface);
  }

 private:
  std::string version_ = installed_version();
};

}  // namespace
}  // namespace tenon::tensorrt

const tenon::tensorrt::Component* tenon_open_tensorrt() {
  static const tenon::tensorrt::Installed installed;
  return &installed;
}
