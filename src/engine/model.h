#pragma once

#include "engine/plan_cache.h"
#include "engine/program.h"
#include "tenon/engine.h"

namespace tenon::file {
class Container;
}

namespace tenon::engine {

/// What an engine and its contexts share. Only the plans and the back end change, and they lock.
struct Model {
  Model(Graph optimized, std::unique_ptr<Backend> device, size_t max_plans, Metadata notes = {});

  const Graph graph;
  const std::vector<TensorInfo> inputs;
  const std::vector<TensorInfo> outputs;
  const Metadata metadata;
  const Program program;
  const std::unique_ptr<Backend> backend;
  PlanCache plans;
  Provenance provenance;
  /// The engine file that this came from, if any.
  std::shared_ptr<const file::Container> origin;
};

}  // namespace tenon::engine
