#pragma once

#include <array>
#include <cstdint>

namespace tenon::cpu {

/// A way to compute a square tile of a 3 x 3 convolution with fewer multiplies. The tile's inputs
/// are transformed into as many *positions*, each of which is one matrix product over the channels.
struct WinogradForm {
  int tile = 0;
  int stride = 1;

  /// Along one axis: the inputs, and the transformed weights, the last of which may serve several
  /// positions.
  constexpr int size() const { return (tile - 1) * stride + 3; }
  constexpr int filters() const { return tile + 2; }
  constexpr int filter_of(int position) const {
    return position < filters() ? position : filters() - 1;
  }

  bool operator==(const WinogradForm&) const = default;
};

/// A tile of 6 is a few percent faster on some layers, for six times the rounding error of 4.
inline constexpr std::array<WinogradForm, 3> kWinogradForms{{{2, 1}, {4, 1}, {4, 2}}};

// Strides count floats.

/// Transforms neighbouring tiles of one tile row.
struct WinogradInput {
  int64_t tiles = 0;
  /// The input rows; null for padding.
  std::array<const float*, kWinogradForms.back().size()> rows{};
  /// The first tile's first column. Columns outside [0, width) are padding.
  int64_t column = 0;
  int64_t width = 0;
  int64_t pixel_stride = 0;
  int64_t channels = 0;
  /// [position][tile][channels, rounded up to whole vectors]
  float* out = nullptr;
  int64_t position_stride = 0;
  int64_t tile_stride = 0;
};

/// Transforms neighbouring tiles back: out = clamp(result + bias + addend).
struct WinogradOutput {
  const float* products = nullptr;
  int64_t position_stride = 0;
  int64_t tile_stride = 0;
  /// The pixels to write, which the last tiles may not fill.
  int64_t rows = 0;
  int64_t width = 0;
  int64_t channels = 0;
  const float* bias = nullptr;
  /// Optional. It may be `out`.
  const float* addend = nullptr;
  int64_t addend_stride = 0;
  float* out = nullptr;
  int64_t out_stride = 0;
  /// Pixels from one row to the next, in both.
  int64_t row_pixels = 0;
  float low = 0;
  float high = 0;
};

struct WinogradKernels {
  /// Every input of a tile adds to the rounding error of all its outputs. So this returns false if
  /// one is not finite, or is huge beside what some window of its tile holds.
  bool (*input)(const WinogradInput&) = nullptr;
  void (*output)(const WinogradOutput&) = nullptr;
  /// From [9][size] to [filter][size], where `size` is whole vectors.
  void (*weights)(const float* taps, int64_t size, float* out) = nullptr;
};

const WinogradKernels& winograd_kernels(WinogradForm form);

}  // namespace tenon::cpu
