#pragma once

#include <fnmatch.h>

#include <algorithm>
#include <string>
#include <vector>

namespace tenon {

/// Names of ONNX nodes, in which `*`, `?` and `[...]` may stand for others as in a shell.
struct NodePatterns {
  std::vector<std::string> patterns;

  static bool matches(const std::string& pattern, const std::string& name) {
    return pattern == name || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  }

  bool matches(const std::string& name) const {
    return std::ranges::any_of(patterns, [&](const auto& each) { return matches(each, name); });
  }
};

}  // namespace tenon
