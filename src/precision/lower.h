#pragma once

#include "graph/graph.h"
#include "onnx/import.h"
#include "tenon/precision.h"

namespace tenon::precision {

/// Lowers a model for the device and the pins of `options`. It is not yet optimised.
Graph lower(ops::Model model, const Options& options);

/// Lowers it with every node pinned to fp32. Outputs of 16-bit floats become float32.
Graph lower_in_fp32(ops::Model model);

/// Reads a model with the operators of `options`, for the device that those name.
OnnxModel read(const OnnxSource& source, const Options& options);

/// An engine for a model that `read` gave, or one made from that. It also gives the tensors `also`.
Engine engine_for(ops::Model model, const Options& options,
                  const std::vector<std::string>& also = {});

/// Makes these tensors outputs too.
void add_outputs(ops::Model& model, const std::vector<std::string>& names);

}  // namespace tenon::precision
