#pragma once

#include "graph/type.h"

namespace tenon {

/// Adds the ids of the symbols in the type's shape.
inline void collect_symbols(const Type& type, std::vector<int64_t>& ids) {
  for (const Dim& dim : type.shape) {
    if (!dim.is_constant()) dim.collect_symbols(ids);
  }
}

}  // namespace tenon
