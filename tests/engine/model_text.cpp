#include "engine/model_text.h"

#include <onnx/defs/parser.h>

#include <numeric>

namespace tenon::test {

std::string serialize(const std::string& graph) {
  const std::string text = "<ir_version: 8, opset_import: [\"\" : 18]> model " + graph;
  onnx::ModelProto model;
  const auto status = onnx::OnnxParser::Parse(model, text.c_str());
  if (!status.IsOK()) throw std::invalid_argument(status.ErrorMessage());
  return model.SerializeAsString();
}

Engine load_text(const std::string& graph, const Options& options) {
  const std::string bytes = serialize(graph);
  return load(std::as_bytes(std::span(bytes)), options);
}

Tensor counting(const Shape& shape, float first) {
  Tensor tensor(DType::f32, shape);
  const auto values = tensor.values<float>();
  std::iota(values.begin(), values.end(), first);
  return tensor;
}

}  // namespace tenon::test
