#include "engine/file/engine_file.h"

#include <set>

#include "cpu/backend.h"
#include "engine/file/blob_sections.h"
#include "engine/file/graph_section.h"
#include "engine/file/pack_sections.h"
#include "engine/file/signature.h"

namespace tenon {
namespace file {
namespace {

/// Hands on what this build made for other targets, so that one file comes to serve several.
void copy_other_caches(const Container& origin, std::string_view own_key,
                       std::vector<NewSection>& sections) {
  std::set<std::string> keys;
  for (const schema::Section* section : *origin.header().sections()) {
    keys.insert(flatbuffers::GetString(section->made_for()));
  }
  for (const std::string& key : keys) {
    if (key == own_key || !is_of_this_build(key)) continue;
    std::vector<PackedWeights> packs;
    for (auto& [pack, is_intact] : read_packs(origin, key)) {
      if (is_intact()) packs.push_back(std::move(pack));
    }
    write_packs(packs, key, sections);
    write_blobs(read_blobs(origin, key), key, sections);
  }
}

/// Telling a GPU's architecture would mean opening it, so any of those counts as present.
bool is_stale(std::string_view key, std::string_view cpu_key) {
  return key.starts_with("sm_") ? !is_of_this_build(key) : !key.empty() && key != cpu_key;
}

}  // namespace

std::shared_ptr<engine::Model> open(Image image, const plugin::OperatorSet& operators,
                                    std::unique_ptr<Backend> backend, size_t max_plans) {
  const auto container = std::make_shared<const Container>(std::move(image), backend->threads());
  Graph graph = read_graph(*container, operators);
  const std::string key = cache_key(backend->cache_name());
  for (auto& [pack, is_intact] : read_packs(*container, key)) {
    backend->offer(std::move(pack), std::move(is_intact));
  }
  backend->restore(read_blobs(*container, key));
  auto model = std::make_shared<engine::Model>(std::move(graph), std::move(backend), max_plans,
                                               container->metadata());
  model->origin = container;
  return model;
}

void save(const engine::Model& model, const std::filesystem::path& path, const Metadata& metadata) {
  auto [graph, weights, plugin_state] = write_graph(model.graph);
  std::vector<NewSection> sections{std::move(graph), std::move(weights), std::move(plugin_state)};
  const std::string key = cache_key(model.backend->cache_name());
  write_packs(model.backend->packs(), key, sections);
  write_blobs(model.backend->blobs(), key, sections);
  if (model.origin) copy_other_caches(*model.origin, key, sections);
  write_container(path, sections, metadata, model.backend->threads());
}

}  // namespace file

std::optional<EngineFileInfo> read_engine_info(const std::filesystem::path& path) {
  file::Image image = file::Image::map(path);
  if (!file::is_engine(image.bytes)) return std::nullopt;
  const file::Container container(std::move(image), 1);
  const schema::Header& header = container.header();
  const std::string key = file::cache_key(cpu::make_backend(1)->cache_name());

  EngineFileInfo info{header.format_version(), header.release()->str(), {}, container.metadata()};
  for (const schema::Section* section : *header.sections()) {
    const std::string_view kind = schema::EnumNameSectionKind(section->kind());
    const std::string made_for = flatbuffers::GetString(section->made_for());
    info.sections.push_back({std::string(kind.empty() ? "unknown" : kind), section->offset(),
                             section->size(), made_for, file::is_stale(made_for, key)});
  }
  return info;
}

}  // namespace tenon
