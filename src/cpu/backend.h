#pragma once

#include "graph/backend.h"

namespace tenon::cpu {

/// With `threads` 0, it uses the cores that this process may really use. With `half`, products
/// round their operands to 16 bits where that is faster.
std::unique_ptr<Backend> make_backend(int threads, bool half = false);

}  // namespace tenon::cpu
