#pragma once

#include <filesystem>
#include <memory>

namespace tenon::plugin {

/// A handle for `dlsym` to the library that is at `path` now, even if another was there before. The
/// path is never searched for. Throws `InvalidError` if the library cannot be opened.
std::shared_ptr<void> open_library(const std::filesystem::path& path);

}  // namespace tenon::plugin
