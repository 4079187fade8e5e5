#include "cuda/driver/gpu.h"
#include "engine/file/engine_file.h"
#include "engine/file/signature.h"
#include "engine/import.h"
#include "engine/options.h"

namespace tenon {
namespace {

/// Plugins set themselves up for the GPU that is current.
const cuda::Gpu* gpu_of(const Backend& backend, const Options& options) {
  const bool has_gpu = backend.device() != Device() && options.architecture.empty();
  return has_gpu ? &cuda::Gpu::open(backend.device().index) : nullptr;
}

template <class Source>
Engine import_from(const Source& source, std::unique_ptr<Backend> backend, const Options& options) {
  const cuda::Gpu::Scope scope(gpu_of(*backend, options));
  const plugin::OperatorSet operators(options.plugins, options.operators, backend->device());
  return Engine(std::make_shared<engine::Model>(engine::import_model(source, operators),
                                                std::move(backend), options.max_plans));
}

Engine open_from(file::Image image, std::unique_ptr<Backend> backend, const Options& options) {
  const cuda::Gpu::Scope scope(gpu_of(*backend, options));
  const plugin::OperatorSet operators(options.plugins, options.operators, backend->device());
  return Engine(file::open(std::move(image), operators, std::move(backend), options.max_plans));
}

}  // namespace

Engine load(const std::filesystem::path& path, const Options& options) {
  std::unique_ptr<Backend> backend = engine::make_backend(options);
  // The contents decide. The name only chooses the error for a file that is neither kind.
  if (file::Image image = file::Image::map(path);
      file::is_engine(image.bytes) ||
      (path.extension() == ".tenon" && !file::is_like_onnx(image.bytes))) {
    return open_from(std::move(image), std::move(backend), options);
  }
  return import_from(path, std::move(backend), options);
}

Engine load(std::span<const std::byte> bytes, const Options& options) {
  std::unique_ptr<Backend> backend = engine::make_backend(options);
  return file::is_engine(bytes) ? open_from(file::Image::copy(bytes), std::move(backend), options)
                                : import_from(bytes, std::move(backend), options);
}

}  // namespace tenon
