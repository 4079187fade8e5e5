#pragma once

#include "tenon/dtype.h"

namespace tenon::ops {

/// ONNX numbers its element types, in tensors and in attributes such as Cast's `to`. Throws, naming
/// the type, if Tenon does not have it.
DType dtype_from_code(int64_t code);
int code_of(DType dtype);

}  // namespace tenon::ops
