#include "base/fail.h"
#include "cuda/driver/gpu.h"
#include "engine/boundary.h"
#include "engine/file/engine_file.h"
#include "engine/file/signature.h"
#include "engine/import.h"
#include "engine/options.h"
#include "graph/builder.h"

namespace tenon {
namespace {

Engine engine_of(engine::Imported imported, std::unique_ptr<Backend> backend,
                 const Options& options) {
  auto model = std::make_shared<engine::Model>(std::move(imported.graph), std::move(backend),
                                               options.max_plans, std::move(imported.metadata));
  model->provenance = std::move(imported.provenance);
  return Engine(std::move(model));
}

template <class Source>
Engine import_from(const Source& source, std::unique_ptr<Backend> backend, const Options& options) {
  const cuda::Gpu::Scope scope(engine::gpu_of(*backend, options));
  const plugin::OperatorSet operators(options.plugins, options.operators, backend->device());
  return engine_of(engine::import_model(source, operators, options), std::move(backend), options);
}

Engine open_from(file::Image image, std::unique_ptr<Backend> backend, const Options& options) {
  engine::refuse_pins_without_model(options);
  const cuda::Gpu::Scope scope(engine::gpu_of(*backend, options));
  const plugin::OperatorSet operators(options.plugins, options.operators, backend->device());
  auto saved = file::open(std::move(image), operators, std::move(backend), options.max_plans);
  if (!engine::has_pipeline(options)) return Engine(std::move(saved));
  return engine_of({engine::with_pipeline(saved->graph, options), saved->metadata},
                   engine::make_backend(options), options);
}

Engine load_from(const std::filesystem::path& path, const Options& options) {
  std::unique_ptr<Backend> backend = engine::make_backend(options);
  // The contents decide. The name only chooses the error for a file that is neither kind.
  if (file::Image image = file::Image::map(path);
      file::is_engine(image.bytes) ||
      (path.extension() == ".tenon" && !file::is_like_onnx(image.bytes))) {
    return open_from(std::move(image), std::move(backend), options);
  }
  return import_from(path, std::move(backend), options);
}

Engine load_from(std::span<const std::byte> bytes, const Options& options) {
  std::unique_ptr<Backend> backend = engine::make_backend(options);
  return file::is_engine(bytes) ? open_from(file::Image::copy(bytes), std::move(backend), options)
                                : import_from(bytes, std::move(backend), options);
}

}  // namespace

Engine load(const std::filesystem::path& path, const Options& options) {
  return engine::for_caller([&] { return load_from(path, options); });
}

Engine load(std::span<const std::byte> bytes, const Options& options) {
  return engine::for_caller([&] { return load_from(bytes, options); });
}

Engine preprocessor(const TensorInfo& input, const Options& options) {
  if (!options.image) invalid("a preprocessor needs the option 'image'");
  Type type{input.dtype};
  for (const Dimension& dimension : input.shape) {
    const int64_t* size = std::get_if<int64_t>(&dimension);
    type.shape.push_back(size ? Dim(*size) : Dim(Symbol::fresh(std::get<std::string>(dimension))));
  }
  Builder builder;
  builder.output(input.name, builder.input(input.name, std::move(type)));
  return engine::for_caller([&] {
    return engine_of({engine::with_pipeline(std::move(builder).finish(), options)},
                     engine::make_backend(options), options);
  });
}

}  // namespace tenon
