#pragma once

#include <array>
#include <string_view>

#include "base/dim.h"

namespace tenon::mlir {

/// An operation on dimensions, which takes two or more operands from left to right.
struct Formula {
  std::string_view name;
  Dim (*combine)(const Dim&, const Dim&);
};

/// After the sum and the product, they are in the order of `Atom::Kind`.
inline constexpr std::array<Formula, 6> kFormulas{{
    {"sum", [](const Dim& a, const Dim& b) { return a + b; }},
    {"product", [](const Dim& a, const Dim& b) { return a * b; }},
    {"floordiv", floor_divide},
    {"min", min},
    {"max", max},
    {"broadcast", broadcast},
}};

}  // namespace tenon::mlir
