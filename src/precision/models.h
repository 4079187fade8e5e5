#pragma once

#include "onnx/import.h"
#include "tenon/precision.h"

// Models that are still ONNX's calls, which `verify` and `quantize` change and run.

namespace tenon::precision {

/// Reads a model with the operators of `options`, for the device that those name.
OnnxModel read(const OnnxSource& source, const Options& options);

/// An engine for a model that `read` gave, or one made from that. It also gives the tensors `also`.
Engine engine_for(ops::Model model, const Options& options,
                  const std::vector<std::string>& also = {});

/// Makes these tensors outputs too.
void add_outputs(ops::Model& model, const std::vector<std::string>& names);

/// The first call that shows the model to be quantised, or null.
const ops::Call* quantized_call(const ops::Model& model);

}  // namespace tenon::precision
