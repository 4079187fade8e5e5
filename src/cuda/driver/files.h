#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace tenon::cuda {

/// Nothing unless `path` is a regular file that can be read.
std::optional<std::string> read_file(const std::filesystem::path& path);

/// Writes under another name and then renames, so that a reader sees the old file or the new one.
/// Returns false, and sets `errno`, if that fails.
bool replace_file(const std::filesystem::path& path, std::string_view contents);

/// 128 bits of XXH3, as 32 hexadecimal digits.
std::string digest_of(std::string_view bytes);

}  // namespace tenon::cuda
