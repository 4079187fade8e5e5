#pragma once

namespace tenon::cuda {

struct PadAxis {
  static constexpr const char* kName = "PadAxis";

  int inputs;
  int outputs;
  int before;
};

struct ResizeAxis {
  static constexpr const char* kName = "ResizeAxis";

  int inputs;
  int outputs;
  /// Of each output; 0 if the axis stays as it is.
  int taps;
  /// Where the axis's taps start in the table.
  int first_tap;
};

/// Two words of a table. An index below 0 asks for the extrapolation value.
struct alignas(8) ResizeTap {
  int index;
  float weight;
};

/// The rows of a gather's input are [outer, target, inner], and those of its output [outer, point,
/// inner]. A scatter has the inner axes among the outer ones.
struct GatherSizes {
  static constexpr const char* kName = "GatherSizes";

  int targets;
  int points;
  int inner;
};

}  // namespace tenon::cuda
