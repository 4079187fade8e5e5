#pragma once

#include <map>
#include <vector>

#include "engine/file/image.h"
#include "schema_generated.h"
#include "tenon/engine_file.h"
#include "tenon/tensor.h"

// The outer layer of an engine file: a header, and sections of bytes with checksums.

namespace tenon::file {

/// The newest format that this release reads, and the one that it writes.
inline constexpr uint32_t kFormatVersion = 1;

/// What a cache must have been made for, to serve this build on the instruction set `target`.
std::string cache_key(std::string_view target);
/// Whether this build made the cache with this key, for whatever target.
bool is_of_this_build(std::string_view key);

/// A section on its way into a file.
class NewSection {
 public:
  explicit NewSection(schema::SectionKind kind, std::string made_for = "")
      : kind_(kind), made_for_(std::move(made_for)) {}

  /// Returns the tensor's offset. Elements that are there already are not added again.
  uint64_t add(const Tensor& tensor);
  /// Adds a copy of a finished FlatBuffer.
  void add(const flatbuffers::FlatBufferBuilder& builder);

  schema::SectionKind kind() const { return kind_; }
  const std::string& made_for() const { return made_for_; }
  uint64_t size() const { return size_; }
  /// By offset. None is empty.
  const std::map<uint64_t, Tensor>& tensors() const { return tensors_; }

 private:
  schema::SectionKind kind_;
  std::string made_for_;
  uint64_t size_ = 0;
  std::map<uint64_t, Tensor> tensors_;
  std::map<std::pair<const void*, size_t>, uint64_t> offsets_;
};

/// Writes an engine file, atomically.
void write_container(const std::filesystem::path& path, std::span<const NewSection> sections,
                     const Metadata& metadata, int threads,
                     uint32_t format_version = kFormatVersion);

/// An engine file whose header has been checked. Copies share its memory.
class Container {
 public:
  /// `threads` share the work on checksums.
  Container(Image image, int threads);

  const std::string& name() const { return image_.name; }
  const schema::Header& header() const { return *header_; }
  Metadata metadata() const;

  /// Throws `InvalidError` if the file has no section at this position.
  const schema::Section& section(uint32_t position) const;
  /// Reads all of the section.
  bool is_intact(const schema::Section& section) const;
  /// The section of this kind. Throws unless it is there and intact.
  const schema::Section& checked(schema::SectionKind kind) const;

  /// The FlatBuffer that fills a section, or null if it is malformed.
  template <class Table>
  const Table* root(const schema::Section& section) const {
    return verified<Table>(bytes(section));
  }
  /// The FlatBuffer in the cache of this kind and key. Null unless that is there and intact.
  template <class Table>
  const Table* cache(schema::SectionKind kind, std::string_view key) const {
    for (const schema::Section* section : *header_->sections()) {
      if (section->kind() == kind && flatbuffers::GetStringView(section->made_for()) == key) {
        return is_intact(*section) ? root<Table>(*section) : nullptr;
      }
    }
    return nullptr;
  }
  /// Elements in place, which keep the file's memory. Throws `InvalidError` unless they are inside.
  Tensor tensor(const schema::Section& section, const schema::Tensor& stored) const;
  /// The same for a vector in one of this file's FlatBuffers.
  Tensor tensor(const flatbuffers::Vector<uint8_t>& stored) const;

  [[noreturn]] void fail_damaged(std::string_view detail) const;
  [[noreturn]] void fail_newer(std::string_view detail) const;

 private:
  template <class Table>
  static const Table* verified(Bytes bytes) {
    if (bytes.size() >= FLATBUFFERS_MAX_BUFFER_SIZE) return nullptr;
    // The defaults would refuse a large graph, or branches 20 deep. A table takes 4 bytes at least,
    // so there are more only where tables share others, and then there may be exponentially many.
    const auto tables = static_cast<flatbuffers::uoffset_t>(bytes.size() / 4);
    flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(),
                                   {.max_depth = 1024, .max_tables = tables});
    return verifier.VerifyBuffer<Table>() ? flatbuffers::GetRoot<Table>(bytes.data()) : nullptr;
  }

  void read_header();
  Bytes bytes(const schema::Section& section) const;

  Image image_;
  int threads_;
  const schema::Header* header_ = nullptr;
};

}  // namespace tenon::file
