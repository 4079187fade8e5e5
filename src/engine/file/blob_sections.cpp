#include "engine/file/blob_sections.h"

#include "base/fail.h"

namespace tenon::file {
namespace {

using schema::SectionKind;

// Choices cost minutes on a GPU and kernels seconds anywhere, so damage to those spares these.
constexpr std::array kKinds{SectionKind::kernels, SectionKind::choices};
// The driver reads a compiled kernel where it lies.
constexpr size_t kAlignment = 16;

SectionKind kind_of(const Blob& blob) {
  return blob.name.starts_with("choices") ? SectionKind::choices : SectionKind::kernels;
}

}  // namespace

void write_blobs(std::span<const Blob> blobs, const std::string& key,
                 std::vector<NewSection>& sections) {
  for (const SectionKind kind : kKinds) {
    flatbuffers::FlatBufferBuilder builder;
    std::vector<flatbuffers::Offset<schema::Blob>> listed;
    for (const Blob& blob : blobs) {
      if (kind_of(blob) != kind) continue;
      const std::span<const uint8_t> bytes = blob.contents.values<const uint8_t>();
      if (builder.GetSize() + bytes.size() > FLATBUFFERS_MAX_BUFFER_SIZE / 2) {
        unsupported("the kernels take more than 1 GiB; prepare fewer shapes for one engine file");
      }
      const auto name = builder.CreateString(blob.name);
      builder.ForceVectorAlignment(bytes.size(), 1, kAlignment);
      listed.push_back(
          schema::CreateBlob(builder, name, builder.CreateVector(bytes.data(), bytes.size())));
    }
    if (listed.empty()) continue;
    builder.Finish(schema::CreateBlobsDirect(builder, &listed));
    sections.emplace_back(kind, key).add(builder);
  }
}

std::vector<Blob> read_blobs(const Container& container, std::string_view key) {
  std::vector<Blob> blobs;
  for (const SectionKind kind : kKinds) {
    const auto* listed = container.cache<schema::Blobs>(kind, key);
    if (listed == nullptr) continue;
    for (const schema::Blob* blob : *listed->blobs()) {
      blobs.push_back({blob->name()->str(), container.tensor(*blob->contents())});
    }
  }
  return blobs;
}

}  // namespace tenon::file
