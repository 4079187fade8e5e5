#include "engine/options.h"

#include <charconv>

#include "base/fail.h"
#include "cpu/backend.h"
#include "cuda/backend.h"
#include "cuda/driver/gpu.h"
#include "engine/file/graph_digest.h"
#include "engine/import.h"
#include "tensorrt/backend.h"

namespace tenon::engine {
namespace {

// Above any machine's cores, and low enough that a slip of the finger cannot exhaust the system.
constexpr int kMostThreads = 1024;

/// The number that is all of `text` after `prefix`.
std::optional<int> number_after(std::string_view prefix, std::string_view text) {
  if (!text.starts_with(prefix)) return std::nullopt;
  text.remove_prefix(prefix.size());
  uint16_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return number;
}

cuda::Precision precision_of(std::string_view name) {
  if (name == "fp32") return cuda::Precision::fp32;
  if (name == "tf32") return cuda::Precision::tf32;
  if (name == "half") return cuda::Precision::half;
  unsupported("precision '{}' is not available; use 'fp32', 'tf32' or 'half'", name);
}

std::optional<int> architecture_of(std::string_view name) {
  if (name.empty()) return std::nullopt;
  const std::optional<int> number = number_after("sm_", name == "sm_90a" ? "sm_90" : name);
  if (!number) invalid("architecture '{}' is not known; give one such as 'sm_80' or 'sm_90'", name);
  return number;
}

/// The N of "kind:N", or 0 for "kind".
std::optional<int> index_of(const std::string& kind, std::string_view device) {
  return device == kind ? 0 : number_after(kind + ":", device);
}

cuda::BackendOptions gpu_options(int index, const Options& options) {
  return {.index = index,
          .precision = precision_of(options.precision),
          .architecture = architecture_of(options.architecture),
          .choices = options.choices,
          .threads = options.threads};
}

std::unique_ptr<Backend> make_cpu(const Options& options) {
  if (options.precision != "fp32" && options.precision != "half") {
    unsupported("precision '{}' is not available on the CPU; use 'fp32' or 'half'",
                options.precision);
  }
  if (!options.architecture.empty()) invalid("an architecture needs device 'cuda'");
  if (!options.choices.empty()) invalid("a file of tuned choices needs device 'cuda'");
  return cpu::make_backend(options.threads, options.precision == "half");
}

}  // namespace

const cuda::Gpu* gpu_of(const Backend& backend, const Options& options) {
  const bool has_gpu = backend.device() != Device() && options.architecture.empty();
  return has_gpu ? &cuda::Gpu::open(backend.device().index) : nullptr;
}

NodePatterns pinned_nodes(const Options& options) {
  NodePatterns pinned;
  for (const auto& [pattern, precision] : options.pins) {
    if (precision != "fp32") {
      unsupported("'{}' cannot be pinned to '{}'; a node can be pinned to 'fp32'", pattern,
                  precision);
    }
    pinned.patterns.push_back(pattern);
  }
  return pinned;
}

void refuse_pins_without_model(const Options& options) {
  if (!options.pins.empty()) {
    invalid("pins need the ONNX model; an engine file keeps those that it was built with");
  }
}

std::unique_ptr<Backend> make_backend(const Options& options) {
  if (options.threads < 0 || options.threads > kMostThreads) {
    invalid("threads must be from 1 to {} or left out, not {}", kMostThreads, options.threads);
  }
  if (options.max_plans == 0) invalid("max_plans must be at least 1");
  if (options.device == "cpu") return make_cpu(options);

  if (const std::optional<int> index = index_of("cuda", options.device)) {
    return cuda::make_backend(gpu_options(*index, options));
  }
  if (const std::optional<int> index = index_of("tensorrt", options.device)) {
    return tensorrt::make_backend(gpu_options(*index, options),
                                  {.digest = file::digest_of, .to_onnx = export_for_tensorrt});
  }
  unsupported(
      "device '{}' is not available; use 'cpu', 'cuda', 'cuda:N', 'tensorrt' or 'tensorrt:N'",
      options.device);
}

}  // namespace tenon::engine
