#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace tenon {

struct OpenFile {
  /// The caller closes it.
  int descriptor = -1;
  uint64_t size = 0;
};

/// Throws `InvalidError` unless `path` is a regular file that can be read.
OpenFile open_for_reading(const std::filesystem::path& path);

/// The path in quotes, for messages.
std::string name_of(const std::filesystem::path& path);

/// The text for `errno`.
std::string last_error();

}  // namespace tenon
