#pragma once

#include "ops/array.h"
#include "pipeline/framing.h"

namespace tenon::pipeline {

struct PreparedImage {
  ops::Array tensor;
  Framing framing;
};

/// Adds an image as the next input, and the steps that make a tensor of the type `wanted` of it.
/// They bind the symbols of that type.
PreparedImage prepare_image(Builder& builder, const Type& wanted, const ImageInput& options);

}  // namespace tenon::pipeline
