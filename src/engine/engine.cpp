#include "tenon/engine.h"

#include "engine/model.h"

namespace tenon {
namespace {

void count_primitives(const Graph& graph, std::map<std::string, int>& counts) {
  for (const Node& node : graph.nodes) {
    ++counts[std::string(name_of(node.primitive))];
    if (const auto* choice = node.as<prim::If>()) {
      count_primitives(*choice->then_branch, counts);
      count_primitives(*choice->else_branch, counts);
    }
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

size_t Engine::cached_plans() const {
  return model_->plans.size();
}

}  // namespace tenon
