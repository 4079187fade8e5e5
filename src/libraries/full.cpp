// What Tenon::tenon has beyond the runtime: the ONNX importer and the passes.

#include "engine/import.h"
#include "onnx/import.h"
#include "passes/passes.h"

namespace tenon::engine {
namespace {

Graph optimized(Graph imported) {
  Graph graph = optimize(std::move(imported));
  verify(graph);
  return graph;
}

}  // namespace

Graph import_model(const std::filesystem::path& path, const plugin::OperatorSet& operators) {
  return optimized(import_onnx(path, operators));
}

Graph import_model(std::span<const std::byte> bytes, const plugin::OperatorSet& operators) {
  return optimized(import_onnx(bytes, operators));
}

}  // namespace tenon::engine
