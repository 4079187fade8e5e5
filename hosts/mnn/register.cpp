// The entry of a library of plugin operators for MNN's CPU back end.

#include <MNN/plugin/PluginKernel.hpp>
#include <MNN/plugin/PluginShapeInference.hpp>
#include <algorithm>
#include <cstdio>

#include "mnn/tensors.h"

namespace tenon::hosts::mnn {
namespace {

namespace plugin = MNN::plugin;

/// MNN takes only true or false from a kernel, and has no log to write the reason to.
bool report(const Operator& exposed, const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", to_string(exposed).c_str(), error.what());
    return false;
  }
}

/// It points into `context`.
Site site_of(const Operator& exposed, const plugin::PluginContext& context) {
  if (context.inputs().empty()) throw UnsupportedError("in MNN it needs an input");
  Site site{exposed, {}, [&](const std::string& name, int32_t kind) -> std::optional<Attribute> {
              if (!context.hasAttr(name)) return {};
              return to_attribute(*context.getAttr(name), kind);
            }};
  for (const MNN::Tensor* input : context.inputs()) {
    site.description.inputs.push_back(to_input(*input));
  }
  return site;
}

class ShapeKernel final : public plugin::InferShapeKernel {
 public:
  explicit ShapeKernel(const Operator& exposed) : exposed_(exposed) {}

  bool compute(plugin::InferShapeContext* context) override {
    return report(exposed_,
                  [&] { describe_outputs(infer(site_of(exposed_, *context)), *context); });
  }

 private:
  /// MNN allocates before it runs. So a size that a run finds is at its most, and is given in an
  /// output of its own.
  static void describe_outputs(Outputs outputs, plugin::InferShapeContext& context) {
    outputs.tensors.resize(outputs.tensors.size() + outputs.most.size(), {DType::i32});
    if (context.outputs().size() != outputs.tensors.size()) {
      throw InvalidError("the node must have " + std::to_string(outputs.tensors.size()) +
                         " outputs, with one for each size that a run finds, but has " +
                         std::to_string(context.outputs().size()));
    }
    for (size_t index = 0; index < outputs.tensors.size(); ++index) {
      Shape shape;
      for (const Formula& dim : outputs.tensors[index].shape) {
        shape.push_back((dim.kind == Formula::Kind::found ? outputs.most[dim.value] : dim).value);
      }
      describe(*context.outputs()[index], outputs.tensors[index].dtype, shape, *context.input(0));
    }
  }

  const Operator& exposed_;
};

class ComputeKernel final : public plugin::CPUComputeKernel {
 public:
  explicit ComputeKernel(const Operator& exposed) : exposed_(exposed) {}

  /// MNN ignores a failure here, and does not say which dimensions will change.
  bool init(plugin::CPUKernelContext* /*context*/) override { return true; }

  bool resize(plugin::CPUKernelContext* context) override {
    task_.reset();
    return report(exposed_, [&] {
      const Site site = site_of(exposed_, *context);
      inputs_ = site.description.inputs;
      std::vector<Shape> shapes(inputs_.size());
      std::ranges::transform(inputs_, shapes.begin(), &Input::shape);
      outputs_ = infer(site);
      task_ = make_node(site)->prepare(shapes);
    });
  }

  bool compute(plugin::CPUKernelContext* context) override {
    if (!task_) return false;
    return report(exposed_, [&] {
      std::vector<Tensor> inputs(inputs_.size());
      for (size_t index = 0; index < inputs.size(); ++index) {
        const std::optional<Tensor>& weight = inputs_[index].constant;
        inputs[index] = weight ? *weight : read(*context->inputs()[index]);
      }
      const std::vector<Tensor> results = run_with_sizes(*task_, outputs_, inputs);
      for (size_t index = 0; index < results.size(); ++index) {
        write(results[index], *context->outputs().at(index));
      }
    });
  }

 private:
  const Operator& exposed_;
  std::vector<Input> inputs_;
  Outputs outputs_;
  std::shared_ptr<const Task> task_;
};

void add(const Operator& exposed) {
  const std::string type = to_string(exposed);
  if (!plugin::InferShapeKernelRegister::add(type, [&] { return new ShapeKernel(exposed); }) ||
      !plugin::ComputeKernelRegistry<plugin::CPUComputeKernel>::add(
          type, [&] { return new ComputeKernel(exposed); })) {
    throw InvalidError("MNN has a plugin called " + type + " already");
  }
}

}  // namespace
}  // namespace tenon::hosts::mnn

/// Adds the library's operators to MNN's registries, once. Gives null, or what went wrong.
extern "C" TENON_API const char* tenon_register_mnn() {
  using namespace tenon::hosts;
  static const std::string failure = []() -> std::string {
    try {
      std::ranges::for_each(library_operators(), mnn::add);
      return "";
    } catch (const std::exception& error) {
      return error.what();
    }
  }();
  return failure.empty() ? nullptr : failure.c_str();
}
