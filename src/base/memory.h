#pragma once

#include <cstddef>
#include <memory>

namespace tenon {

inline constexpr size_t kCacheLine = 64;
inline constexpr size_t kHugePage = size_t{2} << 20;

[[noreturn]] void out_of_memory(size_t bytes);

/// Uninitialised memory aligned to a cache line; large blocks lie on huge pages where the system
/// has them. Throws `Error` when memory runs out.
std::shared_ptr<std::byte> allocate(size_t bytes);

}  // namespace tenon
