#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tenon/op/module.h"
#include "tenon/tensor.h"

// All that the back end asks of TensorRT. Only the optional component in libraries/tensorrt, which
// implements this, is compiled against TensorRT's headers. Errors quote TensorRT's log, and every
// call but `version` needs the GPU's context.

namespace tenon::tensorrt {

/// An operator, under the name and version that the model's nodes give it in `kPluginDomain`.
struct Plugin {
  std::string name;
  int64_t version = 1;
  op::Definition definition;
};

inline constexpr const char* kPluginDomain = "tenon";

struct Binding {
  std::string name;
  DType dtype = DType::f32;
  Shape shape;
  int64_t bytes = 0;
};

/// What a model has besides standard nodes.
struct Interface {
  std::vector<Binding> inputs;
  std::vector<Binding> outputs;
  std::vector<Plugin> plugins;
};

/// A plan on the GPU. Any thread may call it.
class LoadedPlan {
 public:
  /// Serves one caller at a time. It must outlive its work on the GPU, but not the plan.
  class Context {
   public:
    virtual ~Context() = default;

    /// Every address is a multiple of `kAlignment`. `scratch` has `scratch_bytes`.
    virtual void enqueue(std::span<void* const> inputs, std::span<void* const> outputs,
                         void* scratch, void* stream) = 0;
  };

  static constexpr size_t kAlignment = 256;

  virtual ~LoadedPlan() = default;

  virtual int64_t scratch_bytes() const = 0;
  virtual std::unique_ptr<Context> context() const = 0;
};

/// Any thread may call it.
class Component {
 public:
  virtual ~Component() = default;

  /// Of the installed library, such as "TensorRT 10.16.1".
  virtual std::string version() const = 0;
  /// Parses a model with fixed shapes, and gives its serialised plan.
  virtual std::vector<std::byte> build(std::span<const std::byte> onnx, const Interface& interface,
                                       bool allow_tf32) const = 0;
  virtual std::unique_ptr<const LoadedPlan> load(std::span<const std::byte> plan,
                                                 const Interface& interface) const = 0;
};

/// Throws `UnsupportedError` if Tenon was built without the component, or TensorRT is missing.
const Component& component();

}  // namespace tenon::tensorrt

/// The component's one entry. It opens TensorRT's runtime library.
extern "C" TENON_API const tenon::tensorrt::Component* tenon_open_tensorrt();
