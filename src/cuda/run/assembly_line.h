#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "cuda/run/executable.h"

namespace tenon::cuda {

/// Makes `count` executables on up to `threads` threads, and has the calling thread use each, in
/// order and as soon as it is there. An error of `make` is thrown in its turn. Each executable is
/// dropped by the thread that made it, whose heap it is on. The calling thread first does
/// `meanwhile`.
void make_and_use(int count, int threads,
                  const std::function<std::shared_ptr<const Executable>(int index)>& make,
                  const std::function<void(int index, const Executable&)>& use,
                  const std::function<void()>& meanwhile);

}  // namespace tenon::cuda
