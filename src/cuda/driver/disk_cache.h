#pragma once

#include <atomic>
#include <filesystem>
#include <optional>
#include <string>

namespace tenon::cuda {

/// Compiled kernels in a folder that any number of threads and processes share. A file that is
/// damaged counts as absent, and a folder that cannot be written as full.
class DiskCache {
 public:
  /// With an empty `folder` nothing is kept. Beyond `capacity` bytes, the least recently used go.
  explicit DiskCache(std::filesystem::path folder, uint64_t capacity = uint64_t{1} << 30);

  /// "kernels" in TENON_CACHE_DIR, or else in "tenon" in the user's cache folder.
  static std::filesystem::path default_folder();

  std::optional<std::string> find(std::string_view key) const;
  void store(std::string_view key, std::string_view contents);

 private:
  void trim() const;

  std::filesystem::path folder_;
  uint64_t capacity_;
  /// It starts full, so that processes which each store little still keep the bound.
  std::atomic<uint64_t> stored_since_trim_;
};

}  // namespace tenon::cuda
