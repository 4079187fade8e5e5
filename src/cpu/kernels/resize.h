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

/// What `mix_rows` would make of two rows, the second of which is still in registers. Its stores
/// wait for memory while the shuffles go on.
struct MixWithAbove {
  /// Null if there is nothing to do.
  const float* above = nullptr;
  const float* weights = nullptr;
  float* out = nullptr;
  int64_t floats = 0;
};

/// `MixPixelsCall` for pixels too narrow to fill vectors: each output element has taps of its own.
struct MixElementsCall {
  /// Whole vectors of output.
  int64_t vectors = 0;
  int taps = 1;
  /// For each vector, where its [taps][lanes] start in `indices` and `weights`.
  const int32_t* patterns = nullptr;
  const int32_t* indices = nullptr;
  const float* weights = nullptr;
  /// [vectors][taps]. Indices count from these positions and are less than a vector, so that a load
  /// and a shuffle do the work of a slow gather.
  const int32_t* windows = nullptr;
  const float* input = nullptr;
  float* out = nullptr;
  /// Only with two taps.
  MixWithAbove then;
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

/// The most channels, and the fewest pixels, that `mix_neighbours` takes.
inline constexpr int64_t kNeighbourLanes = 4;

/// How many elements `mix_neighbours` may read from the start of a left neighbour.
constexpr int64_t neighbour_reach(int64_t channels, bool bytes) {
  if (channels == 1) return 2;
  return kNeighbourLanes + (bytes ? kNeighbourLanes : channels);
}

/// Linear interpolation of narrow, dense pixels. Each is made of two neighbours in one or two rows.
/// It may write `kNeighbourLanes` elements from the start of any pixel.
struct MixNeighboursCall {
  int64_t pixels = 0;
  int64_t channels = 0;
  /// Of each left neighbour, in elements.
  const int32_t* offsets = nullptr;
  const float* left_weights = nullptr;
  /// A right neighbour whose weight is 0 is ignored, even if it is not finite.
  const float* right_weights = nullptr;
  const void* row = nullptr;
  /// With a second row come two weights for the rows, which add up to 1, and then they may hold
  /// uint8.
  const void* second_row = nullptr;
  const float* row_weights = nullptr;
  bool bytes = false;
  /// Is subtracted from bytes.
  int32_t zero_point = 0;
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
