#pragma once

#include "cuda/plan/planner.h"

// Layers on 8-bit integers, as the dot and stencil kernels take them.

namespace tenon::cuda {

/// What is done around a layer's products. Each vector has a number for each output channel.
struct IntegerTerms {
  int32_t input_zero = 0;
  std::vector<int32_t> weight_zeros;
  /// Empty if there is none.
  std::vector<int32_t> bias;
  /// Unless these are empty, the sink takes `float(sum) * scale + shift` in place of the sum.
  std::vector<float> scales;
  std::vector<float> shifts;

  /// Tells these from other terms of the same weights, for the key of a pack.
  int64_t fingerprint() const;
};

struct IntegerLayer {
  IntegerTerms terms;
  Sink sink;
};

/// Takes the sink of the current node, a `Conv` or a `MatMul` of bytes by constant weights. A
/// result that the sink rounds to bytes may be one step off, where it lies very near a tie.
IntegerLayer take_integer_layer(Planner& planner, const Node& node);

}  // namespace tenon::cuda
