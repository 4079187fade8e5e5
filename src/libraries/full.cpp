// What Tenon::tenon has beyond the runtime: the importers, the passes and the exporters.

#include "base/fail.h"
#include "engine/boundary.h"
#include "engine/file/atomic_file.h"
#include "engine/file/signature.h"
#include "engine/import.h"
#include "engine/model.h"
#include "engine/options.h"
#include "mlir/mlir.h"
#include "onnx/export.h"
#include "onnx/import.h"
#include "passes/passes.h"
#include "pipeline/pipeline.h"
#include "precision/lower.h"

namespace tenon::engine {
namespace {

Graph optimized(Graph imported) {
  Graph graph = optimize(std::move(imported));
  verify(graph);
  return graph;
}

Imported finish(OnnxModel model, const Options& options) {
  Graph graph = precision::lower(std::move(model.model), options);
  return {has_pipeline(options) ? with_pipeline(graph, options) : optimized(std::move(graph)),
          std::move(model.metadata), std::move(model.provenance)};
}

/// The graph is taken as it is written, since that is what `to_mlir` printed or its editor wants.
Imported import_mlir(const file::Image& image, const plugin::OperatorSet& operators,
                     const Options& options) {
  refuse_pins_without_model(options);
  Graph graph = with_context([&] { return image.name; },
                             [&] { return mlir::read_graph(image.bytes, operators); });
  return {has_pipeline(options) ? with_pipeline(graph, options) : std::move(graph)};
}

}  // namespace

Imported import_model(const std::filesystem::path& path, const plugin::OperatorSet& operators,
                      const Options& options) {
  // As with engine files, the name only chooses the error for a file that is of no known kind.
  if (const file::Image image = file::Image::map(path);
      mlir::is_mlir(image.bytes) ||
      (path.extension() == ".mlir" && !file::is_like_onnx(image.bytes))) {
    return import_mlir(image, operators, options);
  }
  return finish(read_onnx(path, operators), options);
}

Imported import_model(std::span<const std::byte> bytes, const plugin::OperatorSet& operators,
                      const Options& options) {
  if (mlir::is_mlir(bytes)) return import_mlir({"the data", bytes}, operators, options);
  return finish(read_onnx(bytes, operators), options);
}

Graph with_pipeline(const Graph& network, const Options& options) {
  return optimized(pipeline::attach(network, options.image, options.answer));
}

std::vector<std::byte> export_for_tensorrt(const Graph& graph, bool half) {
  return export_onnx(graph, {.host = "tensorrt", .precision = half ? "half" : "fp32"});
}

}  // namespace tenon::engine

namespace tenon {

std::vector<std::byte> to_onnx(const Engine& engine, const ExportOptions& options) {
  return engine::for_caller([&] { return export_onnx(engine.model().graph, options); });
}

void export_onnx(const Engine& engine, const std::filesystem::path& path,
                 const ExportOptions& options) {
  file::AtomicFile file(path, file::AtomicFile::Kind::onnx);
  file.write(0, to_onnx(engine, options));
  file.commit();
}

std::string to_mlir(const Engine& engine, MlirWeights weights) {
  return engine::for_caller(
      [&] { return mlir::write_graph(engine.model().graph, weights == MlirWeights::included); });
}

}  // namespace tenon
