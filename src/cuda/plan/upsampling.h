#pragma once

#include "cuda/plan/planner.h"

namespace tenon::cuda {

/// If the node only repeats each pixel of an image, for the epilogue of a pointwise layer, this
/// gives its result as a view that needs no step: [image, y, repeat, x, repeat, channel].
std::optional<View> upsampled_view(Planner& planner, const Node& node);

}  // namespace tenon::cuda
