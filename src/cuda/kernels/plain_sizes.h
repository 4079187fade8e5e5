#pragma once

namespace tenon::cuda {

/// How a window slides along one axis.
struct Slide {
  static constexpr const char* kName = "Slide";

  int inputs;
  int outputs;
  int size;
  int stride;
  int dilation;
  int pad_before;
  int pad_after;
};

struct PlainDotSizes {
  static constexpr const char* kName = "PlainDotSizes";

  /// The input columns of one group, and its output columns.
  int depth;
  int group_columns;
  /// This many output rows share one matrix of weights.
  int matrix_rows;
};

}  // namespace tenon::cuda
