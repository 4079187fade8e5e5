#pragma once

#include "ops/array.h"
#include "pipeline/framing.h"

namespace tenon::pipeline {

using Named = std::vector<std::pair<std::string, ops::Array>>;

// Each adds the steps from a network's `raw` output to the outputs that tenon/pipeline.h lists.
// `framing` is that of the image, if the graph starts with one.

Named decode(ops::Array raw, const TopClasses& options, const std::optional<Framing>& framing);
Named decode(ops::Array raw, const Detections& options, const std::optional<Framing>& framing);

/// The batch on axis 0 as the caller knows it: of one, if the network ran on copies of one image.
inline ops::Array callers_batch(ops::Array raw, const std::optional<Framing>& framing) {
  return framing && !framing->batched ? ops::slice(raw, 0, {0, 1}) : raw;
}

/// Throws if the caller expects another number of classes.
inline void check_classes(const Dim& found, int64_t expected) {
  if (expected != 0 && differ(found, expected)) {
    invalid("there are {} labels for {} classes", expected, found);
  }
}

}  // namespace tenon::pipeline
