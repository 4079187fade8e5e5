#include "plugin/check/check.h"

#include "cuda/driver/gpu.h"
#include "engine/model.h"
#include "engine/options.h"
#include "tenon/cuda.h"

namespace tenon {
namespace {

std::vector<Tensor> run_once(Graph graph, std::span<const Tensor> inputs, const Options& options) {
  const Engine engine(std::make_shared<engine::Model>(
      std::move(graph), engine::make_backend(options), options.max_plans));
  Tensors named;
  for (size_t i = 0; i < inputs.size(); ++i) named.emplace(engine.inputs()[i].name, inputs[i]);
  const Tensors results = engine.context().run(named);
  std::vector<Tensor> outputs;
  for (const TensorInfo& info : engine.outputs()) outputs.push_back(results.at(info.name));
  return outputs;
}

}  // namespace

OperatorReport check_operator(const OperatorCheck& check, const Options& options) {
  const Device device = engine::make_backend(options)->device();
  if (device == Device()) return plugin::check_on(nullptr, check, options);

  const cuda::Gpu::Scope current(cuda::Gpu::open(device.index));
  const plugin::Gpu gpu{
      .device = device,
      .copy = [](Device to, const Tensor& tensor) { return cuda::copy_to(to, tensor); },
      .run =
          [&](Graph graph, std::span<const Tensor> inputs) {
            return run_once(std::move(graph), inputs, options);
          }};
  return plugin::check_on(&gpu, check, options);
}

}  // namespace tenon
