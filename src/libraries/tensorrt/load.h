#pragma once

#include "tensorrt/component.h"

namespace tenon::tensorrt {

/// See `Component::load`.
std::unique_ptr<const LoadedPlan> load_plan(std::span<const std::byte> plan,
                                            const Interface& interface);

}  // namespace tenon::tensorrt
