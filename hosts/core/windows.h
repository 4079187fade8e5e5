#pragma once

#include "core/node.h"

namespace tenon::hosts {

/// Cuts `units` of work, which touch this many `elements` in all, into windows for the host's
/// threads, and calls `work(begin, end)` on each. The first exception comes out on this thread.
void for_windows(int64_t units, int64_t elements, const Task::Parallel& parallel,
                 const std::function<void(int64_t begin, int64_t end)>& work);

}  // namespace tenon::hosts
