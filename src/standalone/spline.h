#pragma once

#include <span>

#include "cpu/kernels/elements.h"

namespace tenon::kernels {

/// The spline that comes closest to a table with an entry for each int16, in the order of their
/// bits. It is far off if the table is steep, bends sharply within a piece, or has saturated by
/// the middle of a piece in which it still changes.
cpu::Spline fit_spline(std::span<const int16_t> table);

}  // namespace tenon::kernels
