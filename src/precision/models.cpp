#include "precision/models.h"

#include "cuda/driver/gpu.h"
#include "engine/file/signature.h"
#include "engine/model.h"
#include "engine/options.h"
#include "passes/passes.h"
#include "precision/lower.h"

namespace tenon::precision {
namespace {

void refuse_engine(const std::filesystem::path& path) {
  if (file::is_engine(file::Image::map(path).bytes)) {
    unsupported("'{}' is an engine file, which no longer has the ONNX nodes; give the model",
                path.string());
  }
}

}  // namespace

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
  const cuda::Gpu::Scope scope(engine::gpu_of(*backend, options));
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

const ops::Call* quantized_call(const ops::Model& model) {
  const auto found = std::ranges::find_if(model.body.calls, [](const ops::Call& call) {
    return call.op.type.ends_with("QuantizeLinear") || call.op.type.starts_with("QLinear") ||
           call.op.type == "DequantizeLinear";
  });
  return found == model.body.calls.end() ? nullptr : &*found;
}

}  // namespace tenon::precision
