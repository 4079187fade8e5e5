#pragma once

#include "base/arithmetic.h"
#include "cuda/run/launcher.h"

namespace tenon::cuda {

/// An executable as CUDA graphs, for one caller: one graph, unless a foreign step that cannot be
/// captured cuts it.
class Replay {
 public:
  /// `executable` must be alive whenever this is launched.
  Replay(const Gpu& gpu, const Executable& executable, const Addresses& addresses,
         bool in_line = false);

  /// Whether `launch` can take these: only inputs and outputs may have moved.
  bool fits(const Addresses& addresses) const {
    return addresses.arena == arena_ && addresses.failure == failure_;
  }
  void launch(const Addresses& addresses, api::Stream stream);

 private:
  /// A graph of some steps, or without one a single step.
  struct Part {
    Interval steps;
    Owned<api::Graph> graph;
    Owned<api::GraphExec> instance;
  };
  /// A kernel's use of one of the caller's tensors.
  struct Patch {
    int step = 0;
    api::GraphExec instance = nullptr;
    api::GraphNode node = nullptr;
    const Buffer* port = nullptr;
    /// What the instance holds.
    const void* address = nullptr;
  };

  void add_graph(const Gpu& gpu, Interval steps, Launcher& launcher, const Addresses& addresses);
  void connect(api::Graph graph, Interval steps, std::span<const api::GraphNode> nodes,
               bool overlap) const;

  const Executable& executable_;
  /// Whether each step follows the one before it, rather than only those that it needs.
  bool in_line_;
  const std::byte* arena_;
  const int64_t* failure_;
  std::vector<Part> parts_;
  std::vector<Patch> patches_;
};

}  // namespace tenon::cuda
