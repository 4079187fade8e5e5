#pragma once

#include <cstdint>
#include <filesystem>

#include "engine/file/image.h"

namespace tenon::file {

/// A new file that takes the place of `path` when it is whole, or else leaves no trace. The old
/// file is never written to, so whoever has that mapped goes on using it.
class AtomicFile {
 public:
  enum class Kind : uint8_t { engine, onnx };
  /// A symbolic link is followed, and a file that is replaced hands on its permissions. That must
  /// be empty or of the same `kind`, so that a slip cannot destroy a model, its weights or a
  /// plugin.
  AtomicFile(const std::filesystem::path& path, Kind kind);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  /// What is skipped reads as zeros.
  void write(uint64_t offset, Bytes bytes);
  void resize(uint64_t size);
  /// What has been written.
  Image contents() const { return Image::map(temporary_); }
  /// Waits until the disk has it all, and then gives it its name.
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::string name_;
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  int descriptor_ = -1;
};

}  // namespace tenon::file
