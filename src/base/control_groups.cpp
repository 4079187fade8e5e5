#include "base/control_groups.h"

#include <fmt/format.h>

#include <fstream>
#include <string>

namespace tenon {

std::vector<std::filesystem::path> control_groups(std::string_view controller,
                                                  const std::filesystem::path& root) {
  std::vector<std::filesystem::path> folders;
  std::ifstream groups(root / "proc/self/cgroup");
  // Each line is "number:controllers:path". Control groups 2 name no controllers.
  for (std::string number, controllers, path;
       std::getline(std::getline(std::getline(groups, number, ':'), controllers, ':'), path);) {
    std::filesystem::path mount = root / "sys/fs/cgroup";
    if (!controllers.empty()) {
      if (!("," + controllers + ",").contains(fmt::format(",{},", controller))) continue;
      mount /= controller;
    }
    // A container may see its own group at the top, under the path that the host knows it by.
    for (auto group = std::filesystem::path(path).relative_path();; group = group.parent_path()) {
      folders.push_back(mount / group);
      if (group.empty()) break;
    }
  }
  return folders;
}

}  // namespace tenon
