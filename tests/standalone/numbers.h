#pragma once

#include <vector>

#include "tenon/kernels.h"

namespace tenon::test {

/// The real number that an element stands for.
double read(const kernels::Description& tensor, const void* element);

/// The place among the tensor's values of the one nearest to `x`, so that neighbours differ by 1.
/// A float's NaN lies far from all others.
double place_of(const kernels::Description& tensor, double x);

/// The bytes from the element of index 0 to each element, in row-major order.
std::vector<int64_t> offsets_of(const kernels::Description& tensor);

}  // namespace tenon::test
