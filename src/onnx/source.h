#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

namespace tenon::importer {

/// Bytes that can be read at any offset: an open file, or the caller's memory. Reads copy, so
/// nothing that was loaded changes or faults if the file is overwritten later.
class Source {
 public:
  /// Throws unless `path` is a regular file that can be read.
  explicit Source(const std::filesystem::path& path);
  explicit Source(std::span<const std::byte> bytes);
  ~Source();
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  /// For messages: the path in quotes, or "the data".
  const std::string& name() const { return name_; }
  uint64_t size() const { return size_; }

  /// Throws unless the range lies inside.
  void check_range(uint64_t offset, uint64_t length) const;
  void read(uint64_t offset, uint64_t length, void* destination) const;
  /// Up to `length` bytes from `offset`, fewer at the end.
  std::string peek(uint64_t offset, uint64_t length) const;

 private:
  std::string name_;
  uint64_t size_ = 0;
  int descriptor_ = -1;
  const std::byte* memory_ = nullptr;
};

}  // namespace tenon::importer
