#include "engine/file/container.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "build_id.h"
#include "engine/file/atomic_file.h"
#include "engine/file/checksum.h"
#include "engine/file/numbering.h"
#include "engine/file/numbers.h"
#include "engine/file/signature.h"

namespace tenon::file {
namespace {

static_assert(std::endian::native == std::endian::little, "engine files are used in place");

constexpr int64_t kSectionAlignment = 4096;
constexpr int64_t kTensorAlignment = 64;

/// Comes before the header, and is the same in every format version.
struct Preamble {
  std::array<char, 8> magic = kMagic;
  uint64_t header_size = 0;
  uint64_t header_checksum = 0;
};

Bytes bytes_of(const Tensor& tensor) {
  return {static_cast<const std::byte*>(tensor.data()), tensor.bytes()};
}

Bytes bytes_of(const flatbuffers::FlatBufferBuilder& builder) {
  return std::as_bytes(std::span(builder.GetBufferPointer(), builder.GetSize()));
}

bool fits(uint64_t offset, uint64_t size, uint64_t room) {
  return offset <= room && size <= room - offset;
}

struct Placement {
  uint64_t offset = 0;
  uint64_t checksum = 0;
};

/// Its size does not depend on the placements.
flatbuffers::FlatBufferBuilder make_header(std::span<const NewSection> sections,
                                           std::span<const Placement> placements,
                                           const Metadata& metadata, uint32_t format_version) {
  flatbuffers::FlatBufferBuilder builder;
  builder.ForceDefaults(true);
  std::vector<flatbuffers::Offset<schema::Section>> listed;
  for (const NewSection& section : sections) {
    const auto [offset, sum] = placements[listed.size()];
    const auto made_for =
        section.made_for().empty() ? 0 : builder.CreateSharedString(section.made_for());
    listed.push_back(
        schema::CreateSection(builder, section.kind(), offset, section.size(), sum, made_for));
  }
  std::vector<flatbuffers::Offset<schema::Entry>> entries;
  for (const auto& [key, value] : metadata) {
    const auto stored_key = builder.CreateString(key);
    entries.push_back(schema::CreateEntry(builder, stored_key, builder.CreateString(value)));
  }
  builder.Finish(
      schema::CreateHeaderDirect(builder, format_version, TENON_RELEASE, &listed, &entries));
  return builder;
}

void check_size(const Metadata& metadata) {
  // Well within the 2 GiB of a FlatBuffer, whose builder does not check.
  constexpr size_t kMostBytes = size_t{1} << 30U;
  constexpr size_t kBytesPerEntry = 32;
  size_t bytes = 0;
  for (const auto& [key, value] : metadata) bytes += key.size() + value.size() + kBytesPerEntry;
  if (bytes > kMostBytes) invalid("the metadata takes {} bytes; the limit is 1 GiB", bytes);
}

}  // namespace

std::string cache_key(std::string_view target) {
  return fmt::format("{}, build {}", target, TENON_BUILD_ID);
}

bool is_of_this_build(std::string_view key) {
  return key.ends_with(cache_key(""));
}

uint64_t NewSection::add(const Tensor& tensor) {
  if (tensor.size() == 0) return 0;
  const auto [found, is_new] = offsets_.try_emplace(
      {tensor.data(), tensor.bytes()}, round_up(static_cast<int64_t>(size_), kTensorAlignment));
  if (is_new) {
    tensors_.emplace(found->second, tensor);
    size_ = found->second + tensor.bytes();
  }
  return found->second;
}

void NewSection::add(const flatbuffers::FlatBufferBuilder& builder) {
  const Tensor copy(DType::u8, {builder.GetSize()});
  std::memcpy(copy.data(), builder.GetBufferPointer(), copy.bytes());
  add(copy);
}

void write_container(const std::filesystem::path& path, std::span<const NewSection> sections,
                     const Metadata& metadata, int threads, uint32_t format_version) {
  check_size(metadata);
  std::vector<Placement> placements(sections.size());
  const auto header = [&] { return make_header(sections, placements, metadata, format_version); };

  AtomicFile file(path, AtomicFile::Kind::engine);
  uint64_t end = sizeof(Preamble) + header().GetSize();
  for (size_t i = 0; i < sections.size(); ++i) {
    const uint64_t start = round_up(static_cast<int64_t>(end), kSectionAlignment);
    for (const auto& [offset, tensor] : sections[i].tensors()) {
      file.write(start + offset, bytes_of(tensor));
    }
    placements[i].offset = start;
    end = start + sections[i].size();
  }
  file.resize(end);

  const Image written = file.contents();
  for (size_t i = 0; i < sections.size(); ++i) {
    placements[i].checksum =
        checksum(written.bytes.subspan(placements[i].offset, sections[i].size()), threads);
  }
  const flatbuffers::FlatBufferBuilder finished = header();
  const Preamble preamble{kMagic, finished.GetSize(), checksum(bytes_of(finished))};
  file.write(0, std::as_bytes(std::span(&preamble, 1)));
  file.write(sizeof(preamble), bytes_of(finished));
  file.commit();
}

Container::Container(Image image, int threads) : image_(std::move(image)), threads_(threads) {
  if (!is_engine(image_.bytes)) refuse_as_engine(image_);
  read_header();
  if (header_->format_version() > kFormatVersion) {
    fail_newer(fmt::format("format {}", header_->format_version()));
  }
  for (const schema::Section* section : *header_->sections()) {
    if (!fits(section->offset(), section->size(), image_.bytes.size())) {
      fail_damaged(fmt::format("it is cut short, at {} bytes", image_.bytes.size()));
    }
    if (section->offset() % kSectionAlignment != 0) fail_damaged("a section is misplaced");
  }
}

void Container::read_header() {
  Preamble preamble;
  if (image_.bytes.size() < sizeof(preamble)) fail_damaged("it is cut short, in its header");
  std::memcpy(&preamble, image_.bytes.data(), sizeof(preamble));
  if (preamble.magic != kMagic) fail_damaged("its signature has changed");
  const Bytes rest = image_.bytes.subspan(sizeof(preamble));
  if (preamble.header_size > rest.size()) fail_damaged("it is cut short, in its header");
  const Bytes header = rest.first(preamble.header_size);
  if (checksum(header) != preamble.header_checksum) fail_damaged("its header fails its checksum");
  header_ = verified<schema::Header>(header);
  if (header_ == nullptr) fail_damaged("its header is malformed");
}

Metadata Container::metadata() const {
  Metadata metadata;
  for (const schema::Entry* entry : *header_->metadata()) {
    metadata[entry->key()->str()] = entry->value()->str();
  }
  return metadata;
}

const schema::Section& Container::section(uint32_t position) const {
  if (position >= header_->sections()->size()) invalid("there is no section {}", position);
  return *header_->sections()->Get(position);
}

bool Container::is_intact(const schema::Section& section) const {
  return checksum(bytes(section), threads_) == section.checksum();
}

const schema::Section& Container::checked(schema::SectionKind kind) const {
  const char* name = schema::EnumNameSectionKind(kind);
  for (const schema::Section* section : *header_->sections()) {
    if (section->kind() != kind) continue;
    if (!is_intact(*section)) fail_damaged(fmt::format("its {} section fails its checksum", name));
    return *section;
  }
  fail_damaged(fmt::format("it has no {} section", name));
}

Tensor Container::tensor(const schema::Section& section, const schema::Tensor& stored) const {
  const DType dtype = decode(stored.dtype());
  Shape shape = numbers(stored.shape());
  if (!fits(stored.offset(), Tensor(dtype, shape, nullptr).bytes(), section.size()) ||
      stored.offset() % kTensorAlignment != 0) {
    invalid("a tensor of shape {} cannot lie at offset {}", shape, stored.offset());
  }
  // Nothing writes to a constant or a pack.
  auto* data = const_cast<std::byte*>(bytes(section).data()) + stored.offset();
  Tensor tensor(dtype, std::move(shape), data, image_.owner);
  const auto is_truth = [](std::byte byte) { return byte <= std::byte{1}; };
  if (dtype == DType::boolean && !std::ranges::all_of(bytes_of(tensor), is_truth)) {
    invalid("a tensor of bool holds other numbers than 0 and 1");
  }
  return tensor;
}

Tensor Container::tensor(const flatbuffers::Vector<uint8_t>& stored) const {
  return {DType::u8, {stored.size()}, const_cast<uint8_t*>(stored.data()), image_.owner};
}

Bytes Container::bytes(const schema::Section& section) const {
  return image_.bytes.subspan(section.offset(), section.size());
}

void Container::fail_damaged(std::string_view detail) const {
  invalid("{} is damaged: {}. Copy or build it again.", name(), detail);
}

void Container::fail_newer(std::string_view detail) const {
  unsupported(
      "{} is from a newer release: Tenon {} wrote it, with {}, which Tenon {} does not know. "
      "Upgrade Tenon, or build the engine again with this release.",
      name(), header_->release()->str(), detail, TENON_RELEASE);
}

}  // namespace tenon::file
