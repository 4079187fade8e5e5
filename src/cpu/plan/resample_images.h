#pragma once

#include "cpu/plan/epilogue.h"
#include "cpu/plan/machine.h"
#include "graph/resample.h"

namespace tenon::cpu {

/// Converts one row of pixels to or from dense float32.
using RowCopy = std::function<void(const void* from, void* to)>;

/// A resize of images [batch..., height, width, channels] whose channels are contiguous. The other
/// strides are free.
struct ImageResampling {
  View input;
  View output;
  Resampling vertical;
  Resampling horizontal;
  float extrapolation = 0;
  Epilogue epilogue;
  /// True if the epilogue's columns are the images' width, and there is one channel.
  bool planar = false;
  /// With these, that side may have any type and strides. Writing rules out an epilogue. Reading
  /// must only subtract `zero_point`, since uint8 may also be read without it.
  RowCopy read_row;
  RowCopy write_row;
  int32_t zero_point = 0;
};

/// Computes any of the output's rows, counted through all images.
struct RowResampler {
  int64_t rows = 0;
  double cycles = 0;
  int64_t scratch_bytes = 0;
  std::function<void(Interval rows, const Frame& frame)> run;
};

RowResampler row_resampler(ImageResampling images);

Step resampling_step(const Machine& machine, ImageResampling images);

}  // namespace tenon::cpu
