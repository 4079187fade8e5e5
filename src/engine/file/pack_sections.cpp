#include "engine/file/pack_sections.h"

#include <algorithm>

#include "engine/file/graph_section.h"
#include "engine/file/numbers.h"

namespace tenon::file {

using schema::SectionKind;

void write_packs(std::span<const PackedWeights> packs, const std::string& key,
                 std::vector<NewSection>& sections) {
  std::multimap<std::pair<const void*, size_t>, PackedWeights> by_source;
  for (const PackedWeights& pack : packs) {
    by_source.insert({{pack.source.data(), pack.source.bytes()}, pack});
  }

  flatbuffers::FlatBufferBuilder builder;
  std::vector<flatbuffers::Offset<schema::Pack>> index;
  // The loop reaches the sections that it adds, and so the packs that derive from packs.
  for (uint32_t position = 0; position < sections.size(); ++position) {
    for (const auto& [offset, tensor] : std::map(sections[position].tensors())) {
      while (const auto found = by_source.extract({tensor.data(), tensor.bytes()})) {
        const PackedWeights& pack = found.mapped();
        const auto section = static_cast<uint32_t>(sections.size());
        const auto source = write_tensor(builder, pack.source, offset);
        const auto contents =
            write_tensor(builder, pack.contents,
                         sections.emplace_back(SectionKind::pack, key).add(pack.contents));
        index.push_back(schema::CreatePackDirect(builder, position, source, pack.format.c_str(),
                                                 &pack.parameters, section, contents));
      }
    }
  }
  if (index.empty()) return;
  builder.Finish(schema::CreatePackIndexDirect(builder, &index));
  sections.emplace_back(SectionKind::pack_index, key).add(builder);
}

std::vector<StoredPack> read_packs(const Container& container, std::string_view key) {
  const auto* index = container.cache<schema::PackIndex>(SectionKind::pack_index, key);
  if (index == nullptr) return {};
  std::vector<StoredPack> packs;
  for (const schema::Pack* pack : *index->packs()) {
    const schema::Section* home = &container.section(pack->section());
    packs.push_back({{container.tensor(container.section(pack->source_section()), *pack->source()),
                      pack->format()->str(), numbers(pack->parameters()),
                      container.tensor(*home, *pack->contents())},
                     [container, home] { return container.is_intact(*home); }});
  }
  return packs;
}

}  // namespace tenon::file
