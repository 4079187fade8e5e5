#include "onnx/import.h"

#include "onnx/foreign.h"
#include "onnx/outline.h"
#include "onnx/reader.h"
#include "onnx/standard_functions.h"

namespace tenon {
namespace {

using importer::Source;

OnnxModel read(const Source& source, std::optional<std::filesystem::path> path,
               const plugin::OperatorSet& operators) {
  importer::refuse_foreign(source);
  google::protobuf::Arena arena;
  auto& proto = *google::protobuf::Arena::Create<onnx::ModelProto>(&arena);
  if (!proto.ParseFromString(importer::outline_of(source))) {
    invalid("{} is damaged, or is not an ONNX model", source.name());
  }
  if (!proto.has_graph()) {
    invalid("{} has no graph: it is cut short, or is not an ONNX model", source.name());
  }
  // The opsets follow the graph, so a file can end neatly between the two.
  if (proto.opset_import_size() == 0) {
    invalid("{} names no opset: it is cut short, or is older than opsets", source.name());
  }
  importer::Storage storage(source, std::move(path));
  ops::Model model = importer::read_model(proto, &storage);
  model.standard = importer::standard_functions();
  model.operators = operators;

  Metadata metadata;
  for (const auto& entry : proto.metadata_props()) metadata[entry.key()] = entry.value();
  return {std::move(model),
          std::move(metadata),
          {proto.producer_name(), proto.domain(), proto.model_version(), proto.doc_string(),
           proto.graph().name(), proto.graph().doc_string()}};
}

}  // namespace

OnnxModel read_onnx(const std::filesystem::path& path, const plugin::OperatorSet& operators) {
  return read(Source(path), path, operators);
}

OnnxModel read_onnx(std::span<const std::byte> bytes, const plugin::OperatorSet& operators) {
  return read(Source(bytes), std::nullopt, operators);
}

}  // namespace tenon
