#pragma once

#include <cstddef>

#include "onnx/export/emitter.h"
#include "tenon/engine_file.h"

namespace tenon::exporter {

/// Serialises `body`, which has the ports of `graph`.
std::vector<std::byte> write_model(const Graph& graph, const ops::Body& body,
                                   const Document& document, const Metadata& metadata = {});

}  // namespace tenon::exporter
