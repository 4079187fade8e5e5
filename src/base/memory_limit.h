#pragma once

#include <cstddef>
#include <filesystem>
#include <string_view>

// Linux promises more memory than it has, and kills the process that then uses it. So Tenon counts
// what its tensors, packs and arenas hold, and reports an error first.

namespace tenon {

/// The machine's memory, or the tightest limit of this process's control groups, and the swap
/// space. `root` holds "proc" and "sys".
size_t usable_memory(const std::filesystem::path& root = "/");

/// Reads a value of `TENON_MEMORY_LIMIT`: bytes, or a number and one of K, M, G and T.
size_t parse_memory_limit(std::string_view text);

/// At first `TENON_MEMORY_LIMIT`, or else `usable_memory()`.
size_t memory_limit();
void set_memory_limit(size_t bytes);

/// Counts these bytes as held. Throws `Error` instead if that would pass the limit.
void claim_memory(size_t bytes);
void unclaim_memory(size_t bytes);
size_t claimed_memory();

/// Throws the same error if these bytes alone are over the limit.
void check_storable(size_t bytes);

}  // namespace tenon
