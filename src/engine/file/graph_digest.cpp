#include "engine/file/graph_digest.h"

#include "cuda/driver/files.h"
#include "engine/file/graph_section.h"

namespace tenon::file {

std::string digest_of(const Graph& graph) {
  const auto [nodes, weights, plugin_state] = write_graph(graph);
  std::string digests;
  for (const NewSection* section : {&nodes, &weights, &plugin_state}) {
    for (const auto& [offset, tensor] : section->tensors()) {
      digests += cuda::digest_of(
          {static_cast<const char*>(tensor.data()), static_cast<size_t>(tensor.bytes())});
    }
  }
  return cuda::digest_of(digests);
}

}  // namespace tenon::file
