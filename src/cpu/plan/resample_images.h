#pragma once

#include "cpu/plan/epilogue.h"
#include "cpu/plan/machine.h"
#include "graph/resample.h"

namespace tenon::cpu {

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
};

Step resampling_step(const Machine& machine, ImageResampling images);

}  // namespace tenon::cpu
