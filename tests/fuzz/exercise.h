#pragma once

#include <optional>
#include <span>

#include "tenon/engine.h"

namespace tenon::test {

/// Loads a model or an engine file, and runs it on small inputs of two sets of sizes, with little
/// memory and time. Gives nothing if the file is refused. Only `Error` is caught: any other
/// exception is a finding.
std::optional<Engine> exercise(std::span<const std::byte> file);

}  // namespace tenon::test
