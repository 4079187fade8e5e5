#pragma once

#include <onnx/onnx_pb.h>

#include "onnx/storage.h"
#include "ops/model.h"

/// Turns protobuf messages into the graph of operators. `storage` may be null for messages that
/// came from no file.
namespace tenon::importer {

Tensor read_tensor(const onnx::TensorProto& proto, Storage* storage);
ops::Attribute read_attribute(const onnx::AttributeProto& proto, Storage* storage);
ops::Function read_function(const onnx::FunctionProto& proto, Storage* storage);
ops::Model read_model(const onnx::ModelProto& proto, Storage* storage);

}  // namespace tenon::importer
