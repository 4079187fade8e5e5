// Tenon::runtime opens engine files and nothing else.

#include "base/fail.h"
#include "engine/file/signature.h"
#include "engine/import.h"

namespace tenon::engine {
namespace {

[[noreturn]] void refuse(const file::Image& image) {
  if (!file::is_like_onnx(image.bytes)) file::refuse_as_engine(image);
  unsupported(
      "{} is not an engine: it looks like an ONNX model, and the runtime library has no importer. "
      "Make an engine of it with 'tenon build', or link Tenon::tenon.",
      image.name);
}

}  // namespace

Imported import_model(const std::filesystem::path& path, const plugin::OperatorSet& /*operators*/,
                      const Options& /*options*/) {
  refuse(file::Image::map(path));
}

Imported import_model(std::span<const std::byte> bytes, const plugin::OperatorSet& /*operators*/,
                      const Options& /*options*/) {
  refuse({"the data", bytes});
}

Graph with_pipeline(const Graph& /*network*/, const Options& /*options*/) {
  unsupported(
      "the runtime library cannot add steps for images or answers to an engine. Give them to "
      "'tenon build', or link Tenon::tenon.");
}

std::vector<std::byte> export_for_tensorrt(const Graph& /*graph*/, bool /*half*/) {
  unsupported(
      "the runtime library cannot build a plan for TensorRT, and the engine file has none that "
      "serves these shapes, precision, GPU and release. Add one with 'tenon build --device "
      "tensorrt --shape ...', or link Tenon::tenon.");
}

}  // namespace tenon::engine
