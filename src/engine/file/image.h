#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>

namespace tenon::file {

using Bytes = std::span<const std::byte>;

/// The contents of a file, in memory that is aligned for any tensor. Copies share it.
struct Image {
  /// Maps the file, so that nothing is read before it is needed and processes share the pages.
  static Image map(const std::filesystem::path& path);
  static Image copy(Bytes bytes);

  /// For messages: the path in quotes, or "the data".
  std::string name;
  Bytes bytes;
  std::shared_ptr<const void> owner;
};

}  // namespace tenon::file
