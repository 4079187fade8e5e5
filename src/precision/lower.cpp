#include "precision/lower.h"

#include "cuda/driver/gpu.h"
#include "engine/file/signature.h"
#include "engine/model.h"
#include "engine/options.h"
#include "ops/lower.h"
#include "ops/quantized/rewrites.h"
#include "passes/passes.h"
#include "passes/rewrites.h"

namespace tenon::precision {
namespace {

void refuse_engine(const std::filesystem::path& path) {
  if (file::is_engine(file::Image::map(path).bytes)) {
    unsupported("'{}' is an engine file, which no longer has the ONNX nodes; give the model",
                path.string());
  }
}

}  // namespace

Graph lower(ops::Model model, const Options& options) {
  const NodePatterns pinned = engine::pinned_nodes(options);
  // A GPU is faster on the floats that quantised values stand for than on its integer kernels.
  ops::rewrite_quantized(model, pinned, /*integer_layers=*/options.device == "cpu");
  Graph graph = ops::lower(model);
  if (pinned.patterns.empty()) return graph;
  // A lower precision applies to all that is float32 in the graph, and leaves float64 alone.
  const bool escapes = options.precision != "fp32";
  if (escapes && options.device.starts_with("tensorrt")) {
    unsupported("on the device 'tensorrt', pins need the precision 'fp32'");
  }
  return passes::widen_pinned(graph, pinned, escapes ? DType::f64 : DType::f32,
                              /*widen_outputs=*/false);
}

Graph lower_in_fp32(ops::Model model) {
  const NodePatterns all{{"*"}};
  if (!model.body.calls.empty()) ops::rewrite_quantized(model, all, /*integer_layers=*/false);
  return passes::widen_pinned(ops::lower(model), all, DType::f32, /*widen_outputs=*/true);
}

OnnxModel read(const OnnxSource& source, const Options& options) {
  if (engine::has_pipeline(options)) {
    invalid("leave out the options 'image' and 'answer', and give the network's own inputs");
  }
  const plugin::OperatorSet operators(options.plugins, options.operators,
                                      engine::make_backend(options)->device());
  if (const auto* path = std::get_if<std::filesystem::path>(&source)) refuse_engine(*path);
  return std::visit([&](const auto& each) { return read_onnx(each, operators); }, source);
}

Engine engine_for(ops::Model model, const Options& options, const std::vector<std::string>& also) {
  std::unique_ptr<Backend> backend = engine::make_backend(options);
  const Device device = backend->device();
  // Plugins set themselves up for the GPU that is current.
  const cuda::Gpu::Scope scope(device == Device() ? nullptr : &cuda::Gpu::open(device.index));
  add_outputs(model, also);
  return Engine(std::make_shared<engine::Model>(optimize(lower(std::move(model), options)),
                                                std::move(backend), options.max_plans));
}

void add_outputs(ops::Model& model, const std::vector<std::string>& names) {
  std::vector<std::string>& outputs = model.body.outputs;
  for (const std::string& name : names) {
    if (!std::ranges::contains(outputs, name)) outputs.push_back(name);
  }
}

}  // namespace tenon::precision
