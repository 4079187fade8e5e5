#pragma once

#include "engine/file/container.h"
#include "graph/graph.h"
#include "plugin/operator_set.h"

// The promised part of an engine file.

namespace tenon::file {

struct GraphSections {
  NewSection graph{schema::SectionKind::graph};
  NewSection weights{schema::SectionKind::weights};
  NewSection plugin_state{schema::SectionKind::plugin_state};
};

GraphSections write_graph(const Graph& graph);

/// Checks the three sections and verifies the graph, whose constants stay in the file's memory.
/// Only then do the kernels of `operators` see anything of it.
Graph read_graph(const Container& container, const plugin::OperatorSet& operators);

/// Describes a tensor that lies at `offset` in some section.
flatbuffers::Offset<schema::Tensor> write_tensor(flatbuffers::FlatBufferBuilder& builder,
                                                 const Tensor& tensor, uint64_t offset);

}  // namespace tenon::file
