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

/// The end of some work on a stream, which may be destroyed in the meantime. Copies share it.
class TENON_API Event {
 public:
  /// Of all that is now queued on `stream`.
  Event(Device device, void* stream);

  bool is_done() const;
  void wait() const;
  /// Makes later work on `stream` wait for it, and returns at once.
  void hold_back(void* stream) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace tenon::cuda
