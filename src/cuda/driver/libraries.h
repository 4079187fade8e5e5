#pragma once

#include <filesystem>
#include <string_view>

#include "cuda/driver/api.h"

// The driver and NVRTC are opened on first use and never closed, so that one binary serves machines
// with and without them. Each throws `UnsupportedError` if it is missing or too old.

namespace tenon::cuda {

const api::Driver& driver();

struct NvrtcLibrary : api::Nvrtc {
  /// As the driver counts: 13000 for 13.0.
  int version = 0;
  std::filesystem::path path;
};

/// The newest whose code the driver, if there is one, can load.
const NvrtcLibrary& nvrtc();

/// NVRTC parses under one lock, for a quarter of its time, so it keeps only a few cores busy. Each
/// copy of the library has a lock of its own, and takes 100 MB until the process ends. Number 0 is
/// the original, which also stands in where the system allows no copy.
const api::Nvrtc& nvrtc_copy(int number);

/// The driver's own words.
std::string_view explain(api::Result result);

/// Throws `Error` unless the driver's call succeeded. `action` completes "CUDA could not ...".
void check(api::Result result, std::string_view action);

}  // namespace tenon::cuda
