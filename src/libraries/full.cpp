// What Tenon::tenon has beyond the runtime: the importers, the passes and the exporters.

#include "base/fail.h"
#include "engine/file/atomic_file.h"
#include "engine/file/signature.h"
#include "engine/import.h"
#include "engine/model.h"
#include "mlir/mlir.h"
#include "onnx/export.h"
#include "onnx/import.h"
#include "passes/passes.h"

namespace tenon::engine {
namespace {

Graph optimized(Graph imported) {
  Graph graph = optimize(std::move(imported));
  verify(graph);
  return graph;
}

/// The graph is taken as it is written, since that is what `to_mlir` printed or its editor wants.
Graph import_mlir(const file::Image& image, const plugin::OperatorSet& operators) {
  return with_context([&] { return image.name; },
                      [&] { return mlir::read_graph(image.bytes, operators); });
}

}  // namespace

Graph import_model(const std::filesystem::path& path, const plugin::OperatorSet& operators) {
  // As with engine files, the name only chooses the error for a file that is of no known kind.
  if (const file::Image image = file::Image::map(path);
      mlir::is_mlir(image.bytes) ||
      (path.extension() == ".mlir" && !file::is_like_onnx(image.bytes))) {
    return import_mlir(image, operators);
  }
  return optimized(import_onnx(path, operators));
}

Graph import_model(std::span<const std::byte> bytes, const plugin::OperatorSet& operators) {
  if (mlir::is_mlir(bytes)) return import_mlir({"the data", bytes}, operators);
  return optimized(import_onnx(bytes, operators));
}

std::vector<std::byte> export_for_tensorrt(const Graph& graph, bool half) {
  return export_onnx(graph, {.host = "tensorrt", .precision = half ? "half" : "fp32"});
}

}  // namespace tenon::engine

namespace tenon {

std::vector<std::byte> to_onnx(const Engine& engine, const ExportOptions& options) {
  return export_onnx(engine.model().graph, options);
}

void export_onnx(const Engine& engine, const std::filesystem::path& path,
                 const ExportOptions& options) {
  file::AtomicFile file(path, file::AtomicFile::Kind::onnx);
  file.write(0, to_onnx(engine, options));
  file.commit();
}

std::string to_mlir(const Engine& engine, MlirWeights weights) {
  return mlir::write_graph(engine.model().graph, weights == MlirWeights::included);
}

}  // namespace tenon
