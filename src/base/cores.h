#pragma once

namespace tenon {

/// The physical cores that this process may run on, capped by its container's CPU quota.
int usable_cores();

}  // namespace tenon
