#pragma once

#include "onnx/export.h"
#include "tenon/precision.h"

namespace tenon::precision {

/// `exported` is `source`, optimised and turned back into calls under new names. Its layers get the
/// names of their nodes back, for pins and reports. Their inputs get those of the source's tensors
/// that equal them on the first sample, by which `verify` compares the two models.
void restore_names(ops::Model& exported, const exporter::Document& document,
                   const ops::Model& source, const Samples& samples, const Options& options);

}  // namespace tenon::precision
