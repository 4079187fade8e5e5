#pragma once

#include <new>
#include <stdexcept>

#include "base/float_mode.h"
#include "tenon/error.h"

namespace tenon::engine {

/// Does the work of a public function. Its results do not depend on the caller's floating-point
/// mode, and it throws `Error` also where the C++ library runs out of memory.
template <class Work>
decltype(auto) for_caller(const Work& work) {
  const FloatMode mode(FloatMode::kStandard);
  try {
    return work();
  } catch (const std::bad_alloc&) {
    throw Error("out of memory");
  } catch (const std::length_error&) {
    throw Error("out of memory: a list is longer than any memory");
  }
}

}  // namespace tenon::engine
