#pragma once

#include "cpu/plan/planner.h"

namespace tenon::cpu {

// Epilogues that go between integers and floats, as `Planner` makes those on floats.

/// The `Map` as an epilogue of its input `block`. With `as_floats`, those sums lie in memory as
/// whole numbers in float32. If it cannot be one, nothing has been asked for.
std::optional<Epilogue> as_conversion(Planner& planner, const Node& map, ValueId block,
                                      bool as_floats = false);

/// Takes over such a `Map` if it follows the last node taken.
std::optional<Planner::Tail> absorb_conversion(Planner& planner, bool as_floats = false);

/// From 8-bit integers to float32, less their zero point.
Epilogue centering(Encoding encoding);

}  // namespace tenon::cpu
