#pragma once

#include <cstdint>

namespace tenon::cpu {

/// F(2, 3) or F(4, 3) in whole numbers, so that the result is exactly that of the direct sum. Its
/// operands are int16, and come from numbers of at most 9 bits. Its sums wrap around in int32, as a
/// multiple of the result, from which that is recovered if it is within `largest_result`. Strides
/// count elements. The kernels read and write whole vectors of channels.
struct IntegerWinogradKernels {
  /// A row of tiles, from a padded band.
  struct Input {
    const int16_t* from;
    int64_t row_stride;
    int64_t channels;
    int64_t tiles;
    int16_t* to;
    int64_t position_stride;
    int64_t tile_stride;
  };

  /// A row of tiles, to whole rows of `channels` sums per pixel.
  struct Output {
    const int32_t* from;
    int64_t position_stride;
    int64_t channels;
    int64_t tiles;
    const int32_t* bias;
    int32_t* to;
    int64_t row_stride;
  };

  int64_t tile = 0;
  int32_t largest_weight = 0;
  int64_t largest_result = 0;
  /// From [9][count] to [positions][count], where `count` is a multiple of the vector's length.
  void (*weights)(const int16_t* taps, int64_t count, int16_t* to) = nullptr;
  void (*input)(const Input&) = nullptr;
  void (*output)(const Output&) = nullptr;

  int64_t positions() const { return (tile + 2) * (tile + 2); }
};

/// For a tile of 2 or 4, and the best instruction set that this CPU has.
const IntegerWinogradKernels& integer_winograd_kernels(int64_t tile);

}  // namespace tenon::cpu
