#pragma once

namespace tenon::cuda {

/// What the host tells a kernel about its place in a run. Addresses are on the device.
struct TurnState {
  /// If not 0, where the kernel writes the GPU's clock, in nanoseconds, when its inputs are ready.
  unsigned long long stamp = 0;
  /// Where a kernel that fails writes two 64-bit integers: `step` + 1, and a number of its own.
  unsigned long long failure = 0;
  long long step = 0;
};

}  // namespace tenon::cuda
