#pragma once

#include <cstdint>

#include "engine/file/image.h"

namespace tenon::file {

/// XXH3 (64 bits) of the XXH3s of each 256 KiB, so that threads can share the work.
uint64_t checksum(Bytes bytes, int threads = 1);

}  // namespace tenon::file
