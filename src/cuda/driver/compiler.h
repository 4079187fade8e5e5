#pragma once

#include <string>

#include "cuda/driver/disk_cache.h"

namespace tenon::cuda {

/// The machine code for a source that includes files of kernels/, from `cache` or else from NVRTC.
/// Architecture 90 means sm_90a, and `copy` is for `nvrtc_copy`. Any thread may call it. Throws
/// `Error` with the compiler's log.
std::string compile(const std::string& source, int architecture, DiskCache& cache, int copy = 0);

}  // namespace tenon::cuda
