#pragma once

namespace tenon::cuda {

/// One spatial axis of a thread's outputs, and of the inputs that their windows hold.
struct StencilAxis {
  int outputs = 1;
  int taps = 1;
  int stride = 1;
  int dilation = 1;

  /// A thread's outputs are this far apart, so that dilated windows share inputs too.
  constexpr int gap() const { return stride == 1 ? dilation : 1; }
  /// The input, counted in gaps from the first, that an output takes for a tap.
  constexpr int input(int output, int tap) const {
    return output * stride + tap * dilation / gap();
  }
  constexpr int inputs() const { return input(outputs - 1, taps - 1) + 1; }
  /// How many positions the windows of this many neighbouring outputs cover.
  constexpr int span(int count) const { return (count - 1) * stride + (taps - 1) * dilation + 1; }
  /// How many threads cover an axis of this size.
  constexpr int threads(int size) const {
    return (size + outputs * gap() - 1) / (outputs * gap()) * gap();
  }
  constexpr int first_output(int thread) const {
    return thread / gap() * gap() * outputs + thread % gap();
  }
};

struct StencilTile {
  static constexpr const char* kName = "StencilTile";
  static constexpr int kWeighted = 0;
  static constexpr int kMaximum = 1;
  static constexpr int kAverage = 2;

  int kind = kWeighted;
  /// For each thread.
  int channels = 1;
  StencilAxis y;
  StencilAxis x;
  /// The zero point of an input of bytes, which a weighted sum takes from each.
  int input_zero = 0;
  /// Whether the first block has the last outputs.
  int backwards = 0;
};

/// The input along one axis.
struct StencilSpan {
  int input;
  int output;
  int pad;
  int stride;
  /// The positions that an average counts, from `counted_from` to before `counted_to`.
  int counted_from;
  int counted_to;
};

struct StencilSizes {
  static constexpr const char* kName = "StencilSizes";

  int images;
  int image_stride;
  int channels;
  StencilSpan y;
  StencilSpan x;
};

}  // namespace tenon::cuda
