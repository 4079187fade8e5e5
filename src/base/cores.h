#pragma once

#include <filesystem>

namespace tenon {

/// The physical cores that this process may run on, capped by its container's CPU quota.
int usable_cores();

/// The tightest quota of this process's control group and those above it, rounded up; 0 if there is
/// none. `root` holds "proc" and "sys".
int cores_in_quota(const std::filesystem::path& root = "/");

}  // namespace tenon
