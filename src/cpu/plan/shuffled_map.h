#pragma once

#include "cpu/kernels/byte_tables.h"
#include "cpu/plan/dense_map.h"

namespace tenon::cpu {

/// There is none if a segment is too steep or too bent.
std::optional<SlopedTable> sloped(const ByteTable& entries);

/// Looks bytes up in the form of the table that needs the fewest instructions. There is none on an
/// instruction set without shuffles.
std::optional<DenseMap> map_by_shuffles(const ByteTable& entries);

}  // namespace tenon::cpu
