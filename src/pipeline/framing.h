#pragma once

#include <array>
#include <optional>

#include "base/dim.h"
#include "tenon/pipeline.h"

namespace tenon::pipeline {

/// Along one axis: `taken` pixels of the image, from `from` on, become `placed` pixels of the
/// network's input, from `to` on.
struct Side {
  Dim image;
  Dim from;
  Dim taken;
  Dim input;
  Dim to;
  Dim placed;
};

/// Where an image lies in the network's input.
struct Framing {
  /// Vertical, then horizontal.
  std::array<Side, 2> sides;
  bool batched = false;
};

/// `image` and `declared`, which is the model's, are height and width. Throws if the options are
/// wrong.
Framing frame(const std::array<Dim, 2>& image, const std::array<Dim, 2>& declared,
              const ImageInput& options);

}  // namespace tenon::pipeline
