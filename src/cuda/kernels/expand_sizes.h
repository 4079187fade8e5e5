#pragma once

namespace tenon::cuda {

/// One axis of the depthwise layer that follows a pointwise one.
struct ExpandSpan {
  int output;
  int pad;
  /// A block's outputs. Their windows lie within the dot's tile.
  int tile;
};

struct ExpandSizes {
  static constexpr const char* kName = "ExpandSizes";
  /// Added to the channels of a pixel in shared memory, so that its neighbour is in other banks.
  static constexpr int kPaddingBytes = 16;

  ExpandSpan y;
  ExpandSpan x;
};

}  // namespace tenon::cuda
