#pragma once

#include "graph/backend.h"
#include "tenon/engine.h"

namespace tenon::engine {

/// Checks the options, and opens the device that they name.
std::unique_ptr<Backend> make_backend(const Options& options);

}  // namespace tenon::engine
