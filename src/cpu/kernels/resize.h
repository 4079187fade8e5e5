#pragma once

#include <cstdint>

namespace tenon::cpu {

/// Output pixel i is the sum over t < taps of weights[i * taps + t] times the input pixel number
/// indices[i * taps + t]. Channels are contiguous.
struct MixPixelsCall {
  int64_t pixels = 0;
  int64_t channels = 0;
  int taps = 1;
  const int32_t* indices = nullptr;
  const float* weights = nullptr;
  const float* input = nullptr;
  int64_t input_stride = 0;
  float* out = nullptr;
  int64_t out_stride = 0;
};

/// The same for pixels too narrow to fill vectors: each output element has taps of its own.
struct MixElementsCall {
  /// Whole vectors of output.
  int64_t vectors = 0;
  int taps = 1;
  /// Both are [vectors][taps][lanes].
  const int32_t* indices = nullptr;
  const float* weights = nullptr;
  /// [vectors][taps]. Indices count from these positions and are less than a vector, so that a load
  /// and a shuffle do the work of a slow gather.
  const int32_t* windows = nullptr;
  const float* input = nullptr;
  float* out = nullptr;
};

/// A weighted sum of dense rows of pixels, from pixel `first` on. `out` points at that pixel.
struct MixRowsCall {
  int64_t first = 0;
  int64_t pixels = 0;
  int64_t channels = 0;
  int taps = 1;
  const float* const* rows = nullptr;
  const float* weights = nullptr;
  float* out = nullptr;
  int64_t out_stride = 0;
  /// Lets whole cache lines go straight to memory, without being read first. Other threads may not
  /// see them until `finish_streams`.
  bool stream = false;
};

inline constexpr int64_t kNeighbourLanes = 4;

/// Linear interpolation of dense pixels that have at most `kNeighbourLanes` channels. Each is made
/// of two neighbours in one or two rows. It may read and write that many elements from the start of
/// any pixel.
struct MixNeighboursCall {
  int64_t pixels = 0;
  int64_t channels = 0;
  /// Two of each per pixel.
  const int32_t* indices = nullptr;
  const float* weights = nullptr;
  const void* row = nullptr;
  /// With a second row come two weights for the rows, and then they may hold uint8, not floats.
  const void* second_row = nullptr;
  const float* row_weights = nullptr;
  bool bytes = false;
  float* out = nullptr;
};

/// No output may overlap an input.
struct ResizeKernels {
  int lanes = 0;
  void (*mix_pixels)(const MixPixelsCall&) = nullptr;
  void (*mix_neighbours)(const MixNeighboursCall&) = nullptr;
  void (*mix_elements)(const MixElementsCall&) = nullptr;
  void (*mix_rows)(const MixRowsCall&) = nullptr;
  void (*finish_streams)() = nullptr;
};

/// The kernels for the best instruction set that this CPU has.
const ResizeKernels& resize_kernels();

}  // namespace tenon::cpu
