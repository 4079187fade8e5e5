#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tenon/tensor.h"

// What a program needs around an engine on an NVIDIA GPU. A stream is a `cudaStream_t`; null is the
// default stream.

namespace tenon::cuda {

/// Why "cuda:`index`" cannot be used. Empty if it can.
TENON_API std::string why_unavailable(int index = 0);

/// Folders in which to look for NVRTC before the system's own. It has no effect once NVRTC is open.
TENON_API void look_for_nvrtc_in(std::vector<std::filesystem::path> folders);

/// A copy of the tensor on `device`. It follows the work on `stream`, and is complete on return.
TENON_API Tensor copy_to(Device device, const Tensor& tensor, void* stream = nullptr);

/// Makes later work on `consumer` wait for all that is now queued on `producer`.
TENON_API void order_streams(Device device, void* producer, void* consumer);

}  // namespace tenon::cuda
