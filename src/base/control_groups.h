#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace tenon {

/// The folders of this process's control groups for a controller such as "cpu", and of all the
/// groups above those, in both versions of control groups. `root` holds "proc" and "sys".
std::vector<std::filesystem::path> control_groups(std::string_view controller,
                                                  const std::filesystem::path& root);

}  // namespace tenon
