#include "engine/file/engine_file.h"

#include "cpu/backend.h"
#include "engine/file/graph_section.h"
#include "engine/file/pack_sections.h"
#include "engine/file/signature.h"

namespace tenon {
namespace file {

std::shared_ptr<engine::Model> open(Image image, const plugin::OperatorSet& operators,
                                    std::unique_ptr<Backend> backend, size_t max_plans) {
  const Container container(std::move(image), backend->threads());
  Graph graph = read_graph(container, operators);
  read_packs(container, *backend);
  return std::make_shared<engine::Model>(std::move(graph), std::move(backend), max_plans,
                                         container.metadata());
}

void save(const engine::Model& model, const std::filesystem::path& path, const Metadata& metadata) {
  auto [graph, weights, plugin_state] = write_graph(model.graph);
  std::vector<NewSection> sections{std::move(graph), std::move(weights), std::move(plugin_state)};
  write_packs(*model.backend, sections);
  write_container(path, sections, metadata, model.backend->threads());
}

}  // namespace file

std::optional<EngineFileInfo> read_engine_info(const std::filesystem::path& path) {
  file::Image image = file::Image::map(path);
  if (!file::is_engine(image.bytes)) return std::nullopt;
  const file::Container container(std::move(image), 1);
  const schema::Header& header = container.header();
  const std::string key = file::cache_key(cpu::make_backend(1)->target());

  EngineFileInfo info{header.format_version(), header.release()->str(), {}, container.metadata()};
  for (const schema::Section* section : *header.sections()) {
    const std::string_view kind = schema::EnumNameSectionKind(section->kind());
    const std::string made_for = flatbuffers::GetString(section->made_for());
    info.sections.push_back({std::string(kind.empty() ? "unknown" : kind), section->offset(),
                             section->size(), made_for, !made_for.empty() && made_for != key});
  }
  return info;
}

}  // namespace tenon
