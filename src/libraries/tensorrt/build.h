#pragma once

#include "tensorrt/component.h"

namespace tenon::tensorrt {

/// See `Component::build`.
std::vector<std::byte> build_plan(std::span<const std::byte> onnx, const Interface& interface,
                                  bool allow_tf32);

}  // namespace tenon::tensorrt
