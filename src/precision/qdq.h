#pragma once

#include "precision/layers.h"

namespace tenon::precision {

/// A layer, and its numbers in 8 bits.
struct Calibrated {
  const Layer* layer;
  Steps input;
  Layer::Rounded weights;
};

/// The body with QuantizeLinear and DequantizeLinear in front of these layers. What follows a layer
/// stays in float32 until the next one rounds it, so each tensor is rounded once at most.
ops::Body with_qdq(const ops::Body& body, std::span<const Calibrated* const> layers);

}  // namespace tenon::precision
