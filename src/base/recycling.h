#pragma once

namespace tenon {

/// Gives the system the freed blocks that `allocate` and the C library keep for reuse.
void release_recycled_memory();

}  // namespace tenon
