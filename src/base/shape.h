#pragma once

#include <span>

#include "tenon/tensor.h"

namespace tenon {

/// The product of the dimensions. Throws if one is negative or the product overflows.
int64_t element_count(std::span<const int64_t> shape);

/// Row-major strides, in elements.
Shape dense_strides(std::span<const int64_t> shape);

}  // namespace tenon
