#include "base/fail.h"
#include "cpu/backend.h"
#include "engine/file/engine_file.h"
#include "engine/file/signature.h"
#include "engine/import.h"
#include "tenon/engine.h"

namespace tenon {
namespace {

// Above any machine's cores, and low enough that a slip of the finger cannot exhaust the system.
constexpr int kMostThreads = 1024;

void check(const Options& options) {
  if (options.device != "cpu") {
    unsupported("device '{}' is not available; use 'cpu'", options.device);
  }
  if (options.precision != "fp32") {
    unsupported("precision '{}' is not available; use 'fp32'", options.precision);
  }
  if (options.threads < 0 || options.threads > kMostThreads) {
    invalid("threads must be from 1 to {} or left out, not {}", kMostThreads, options.threads);
  }
  if (options.max_plans == 0) invalid("max_plans must be at least 1");
}

template <class Source>
Engine import_from(const Source& source, const Options& options) {
  const plugin::OperatorSet operators(options.plugins, options.operators);
  return Engine(std::make_shared<engine::Model>(engine::import_model(source, operators),
                                                cpu::make_backend(options.threads),
                                                options.max_plans));
}

Engine open_from(file::Image image, const Options& options) {
  const plugin::OperatorSet operators(options.plugins, options.operators);
  return Engine(file::open(std::move(image), operators, cpu::make_backend(options.threads),
                           options.max_plans));
}

}  // namespace

Engine load(const std::filesystem::path& path, const Options& options) {
  check(options);
  // The contents decide. The name only chooses the error for a file that is neither kind.
  if (file::Image image = file::Image::map(path);
      file::is_engine(image.bytes) ||
      (path.extension() == ".tenon" && !file::is_like_onnx(image.bytes))) {
    return open_from(std::move(image), options);
  }
  return import_from(path, options);
}

Engine load(std::span<const std::byte> bytes, const Options& options) {
  check(options);
  return file::is_engine(bytes) ? open_from(file::Image::copy(bytes), options)
                                : import_from(bytes, options);
}

}  // namespace tenon
