#pragma once

#include <string_view>

#include "cuda/driver/api.h"

// The driver and NVRTC are opened on first use and never closed, so that one binary serves machines
// with and without them. Each throws `UnsupportedError` if it is missing or too old.

namespace tenon::cuda {

const api::Driver& driver();

struct NvrtcLibrary : api::Nvrtc {
  /// As the driver counts: 13000 for 13.0.
  int version = 0;
};

/// The newest whose code the driver, if there is one, can load.
const NvrtcLibrary& nvrtc();

/// The driver's own words.
std::string_view explain(api::Result result);

/// Throws `Error` unless the driver's call succeeded. `action` completes "CUDA could not ...".
void check(api::Result result, std::string_view action);

}  // namespace tenon::cuda
