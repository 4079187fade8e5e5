#include "base/fail.h"
#include "cpu/backend.h"
#include "engine/model.h"
#include "onnx/import.h"
#include "passes/passes.h"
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
Engine load_from(const Source& source, const Options& options) {
  check(options);
  Graph graph = optimize(import_onnx(source));
  verify(graph);
  return Engine(std::make_shared<engine::Model>(
      std::move(graph), cpu::make_backend(options.threads), options.max_plans));
}

}  // namespace

Engine load(const std::filesystem::path& path, const Options& options) {
  return load_from(path, options);
}

Engine load(std::span<const std::byte> bytes, const Options& options) {
  return load_from(bytes, options);
}

}  // namespace tenon
