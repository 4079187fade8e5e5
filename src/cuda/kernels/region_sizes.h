#pragma once

namespace tenon::cuda {

/// One axis of a depthwise layer whose blocks each hold a *region* of its input in shared memory.
struct RegionAxis {
  int output = 1;
  int pad = 0;
  /// A block's outputs, and the inputs that it holds for them.
  int tile = 1;
  int held = 1;

  constexpr int tiles() const { return (output + tile - 1) / tile; }
};

struct Region {
  static constexpr const char* kName = "Region";

  RegionAxis y;
  RegionAxis x;
  /// A block's channels, and the elements from one pixel to the next.
  int channels = 1;
  int pitch = 1;
  /// A multiple of the threads that share a pixel.
  int threads = 1;
  /// If not 0, it holds the padding's zeros too, and all that any of its threads' windows cover.
  /// Otherwise it lies within the image.
  int padded = 0;
};

}  // namespace tenon::cuda
