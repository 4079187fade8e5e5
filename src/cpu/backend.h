#pragma once

#include "graph/backend.h"

namespace tenon::cpu {

/// With `threads` 0, it uses the cores that this process may really use.
std::unique_ptr<Backend> make_backend(int threads);

}  // namespace tenon::cpu
