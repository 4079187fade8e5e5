#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace tenon {

/// What one step of a plan is and took.
struct StepRecord {
  std::string kernel;
  std::vector<Origin> origins;
  /// The shapes of the main input and the output, as text.
  std::string detail;
  double flops = 0;
  double bytes = 0;
  /// The least time in which this hardware could do that arithmetic and move those bytes.
  double floor_seconds = 0;
  double seconds = 0;
};

/// One caller's working memory on a device. It grows to fit the plans that run in it.
class Workspace {
 public:
  virtual ~Workspace() = default;
};

/// A static graph, made ready to run. It is immutable, and keeps what it needs of the graph.
class Plan {
 public:
  virtual ~Plan() = default;

  /// Inputs and outputs are dense, in the graph's order, and do not overlap. With `records`, each
  /// step is timed and appended.
  virtual void run(Workspace& workspace, std::span<const void* const> inputs,
                   std::span<void* const> outputs, std::vector<StepRecord>* records) const = 0;
};

/// Weights in the order that a kernel reads them. The first three fields determine the last.
struct PackedWeights {
  Tensor source;
  std::string format;
  Shape parameters;
  Tensor contents;
};

/// A device, with one engine's packed weights. Any thread may call it.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::shared_ptr<const Plan> plan(const Graph& graph) = 0;
  virtual std::unique_ptr<Workspace> workspace() const = 0;
  virtual int threads() const = 0;
  /// The instruction set that the kernels use, such as "AVX2".
  virtual std::string target() const = 0;

  /// The packs that plans use, and the intact ones on offer.
  virtual std::vector<PackedWeights> packs() = 0;
  /// A pack that this build made earlier for this target. It is used in place of a new one, unless
  /// `is_intact`, which is asked when the pack is first wanted, says no.
  virtual void offer(PackedWeights pack, std::function<bool()> is_intact) = 0;
};

}  // namespace tenon
