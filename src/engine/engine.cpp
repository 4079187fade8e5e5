#include "tenon/engine.h"

#include "base/recycling.h"
#include "engine/boundary.h"
#include "engine/file/engine_file.h"
#include "engine/prepare.h"

namespace tenon {
namespace {

void count_primitives(const Graph& graph, std::map<std::string, int>& counts) {
  for (const Node& node : graph.nodes) {
    ++counts[std::string(name_of(node.primitive))];
    for (const Graph* inner : subgraphs_of(node.primitive)) count_primitives(*inner, counts);
  }
}

}  // namespace

Engine::Engine(std::shared_ptr<engine::Model> model) : model_(std::move(model)) {}

const std::vector<TensorInfo>& Engine::inputs() const {
  return model_->inputs;
}

const std::vector<TensorInfo>& Engine::outputs() const {
  return model_->outputs;
}

Context Engine::context() const {
  return Context(model_);
}

void Engine::prepare(const Shapes& shapes) const {
  engine::prepare(*model_, engine::bind_shapes(model_->graph, shapes));
}

void Engine::tune(const Shapes& shapes, const Progress& progress) const {
  const Bindings bindings = engine::bind_shapes(model_->graph, shapes);
  engine::for_caller([&] { engine::tune(*model_, bindings, progress); });
}

void Engine::save(const std::filesystem::path& path) const {
  save(path, model_->metadata);
}

void Engine::save(const std::filesystem::path& path, const Metadata& metadata) const {
  engine::prepare(*model_, {});
  engine::for_caller([&] { file::save(*model_, path, metadata); });
}

const Metadata& Engine::metadata() const {
  return model_->metadata;
}

const Provenance& Engine::provenance() const {
  return model_->provenance;
}

int Engine::threads() const {
  return model_->backend->threads();
}

std::string Engine::instruction_set() const {
  return model_->backend->target();
}

std::string Engine::graph_text() const {
  return to_string(model_->graph);
}

std::map<std::string, int> Engine::primitive_counts() const {
  std::map<std::string, int> counts;
  count_primitives(model_->graph, counts);
  return counts;
}

void Engine::release_memory() const {
  model_->plans.clear();
  release_recycled_memory();
}

size_t Engine::cached_plans() const {
  return model_->plans.size();
}

}  // namespace tenon
