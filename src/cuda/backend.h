#pragma once

#include <filesystem>
#include <optional>

#include "cuda/target.h"
#include "graph/backend.h"

namespace tenon::cuda {

struct BackendOptions {
  /// The N of "cuda:N".
  int index = 0;
  Precision precision = Precision::fp32;
  /// A compute capability, times ten, to compile for. No GPU is opened then, so plans cannot run.
  std::optional<int> architecture;
  /// A file of tuned choices, or empty. It is read if it exists, and tuning updates it.
  std::filesystem::path choices;
  /// For compiling and for copies on the host. 0 stands for the cores that this process may use.
  int threads = 0;
};

/// Throws `UnsupportedError` with the reason if the GPU cannot be used.
std::unique_ptr<Backend> make_backend(const BackendOptions& options);

}  // namespace tenon::cuda
