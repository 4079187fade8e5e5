#pragma once

#include <string>

#include "core/node.h"

/// The little that the core asks of the calling thread's current GPU.
namespace tenon::hosts::gpu {

/// Where a site's operator runs. It needs no GPU, since a host may build for one without it.
Device device_for(const Site& site);

/// In any direction. Host memory may be dropped as soon as this returns from copying it.
void copy(const void* source, void* destination, size_t bytes, void* stream);
void wait_for(void* stream);

/// Queues a kernel whose one parameter is a structure of these words.
using Launcher =
    std::function<void(int64_t blocks, int threads, std::span<int64_t> words, void* stream)>;
/// The kernel `tenon_kernel` of a source that may include Tenon's device headers.
Launcher compile(const std::string& source);

}  // namespace tenon::hosts::gpu
