#pragma once

#include "onnxruntime/api.h"

namespace tenon::hosts::onnxruntime {

/// Tells ONNX Runtime the types and shapes of a node's outputs, while it resolves the graph.
/// Where this says nothing, or throws, outputs get the type of the last input and no shape.
void infer_outputs(const Operator& exposed, OrtShapeInferContext* context);

}  // namespace tenon::hosts::onnxruntime
