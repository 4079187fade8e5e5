#pragma once

#include "engine/model.h"

namespace tenon::engine {

/// The symbols that inputs of these shapes bind. An input of a fixed shape may be left out.
Bindings bind_shapes(const Graph& graph, const Shapes& shapes);

/// Plans, and so packs the weights of, each segment outside of branches whose sizes follow from
/// `bindings`. For a GPU it compiles kernels for the others too.
void prepare(Model& model, Bindings bindings);

/// Tunes those segments, and then prepares them.
void tune(Model& model, const Bindings& bindings, const Progress& progress);

}  // namespace tenon::engine
