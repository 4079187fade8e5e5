#pragma once

#include <cstring>
#include <functional>
#include <memory>
#include <optional>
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
///
/// A device may queue copies and plans, and do them later in order. The defaults are the host's.
class Workspace {
 public:
  virtual ~Workspace() = default;

  /// Starts a run on the caller's stream, or on one of the workspace's own.
  virtual void begin(std::optional<void*> /*stream*/) {}
  /// Uninitialised elements on the device, which may outlive the back end.
  virtual Tensor allocate(DType dtype, const Shape& shape) { return {dtype, shape}; }
  /// Each tensor is on the device or the host. One on the host must be left alone until `wait`.
  virtual void copy(const Tensor& from, const Tensor& to) {
    if (from.size() != 0) std::memcpy(to.data(), from.data(), from.bytes());
  }
  /// Calls `work` with the run's stream, while the device is the thread's current one.
  virtual void enqueue(const std::function<void(void* stream)>& work) { work(nullptr); }
  /// Returns when all that was queued is done.
  virtual void wait() {}
  /// Ends a run, even one that threw. It waits if the run touched the host's memory or failed.
  virtual void end(bool /*failed*/) {}
};

/// A static graph, made ready to run. Any thread may run it. It keeps what it needs of the graph.
class Plan {
 public:
  virtual ~Plan() = default;

  /// Inputs and outputs are on the device, dense, in the graph's order, and do not overlap. With
  /// `records`, each step is timed and appended.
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

/// Something that a back end took long to make, such as a compiled kernel or its tuned choices.
struct Blob {
  /// Unique in the back end. It starts with the kind: "kernel ...", "choices", "shapes", "target".
  std::string name;
  /// Of uint8, with one axis.
  Tensor contents;
};

/// Why a graph is planned, which tells a back end how much effort its shapes deserve.
enum class Occasion : uint8_t {
  only,      // the model allows no other shapes
  declared,  // the caller named these shapes ahead of any run
  first,     // a run met these shapes, and no others came before
  later,     // a run met these shapes after others
};

/// Gives a plan for new values of a graph's symbols at once, by leaving the work to its first run,
/// which also throws the errors of the shape rules. Null if those sizes need `Backend::plan`.
using Outline = std::function<std::shared_ptr<const Plan>(const Bindings& bindings)>;

/// A device, with one engine's packed weights. Any thread may call it.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::shared_ptr<const Plan> plan(const Graph& graph, Occasion occasion) = 0;
  /// For a graph with symbols, which has been planned for `sizes`. It may be empty, and serves as
  /// long as the back end.
  virtual Outline outline(const Graph& /*graph*/, const Bindings& /*sizes*/) { return {}; }
  virtual std::unique_ptr<Workspace> workspace() const = 0;
  virtual int threads() const = 0;
  /// The instruction set that the kernels use, such as "AVX2" or "sm_90".
  virtual std::string target() const = 0;
  /// What its packs and blobs serve, such as "AVX2" or "sm_90 half".
  virtual std::string cache_name() const { return target(); }
  /// Whose memory plans read and write.
  virtual Device device() const { return {}; }

  /// Times the ways to run the graph, so that later plans take the fastest. `progress` is told how
  /// many of all parts are done. Returns false if this device has nothing to tune.
  virtual bool tune(const Graph& /*graph*/,
                    const std::function<void(int64_t done, int64_t all)>& /*progress*/) {
    return false;
  }
  /// For an `Nms` or a `NonZero` on inputs of these static types: a graph whose first output starts
  /// with the result, and whose second is the count. Nothing if the host runs such nodes.
  virtual std::optional<Graph> bounded(const Node& /*node*/,
                                       std::span<const Type> /*inputs*/) const {
    return std::nullopt;
  }

  /// The packs that plans use, and the intact ones on offer.
  virtual std::vector<PackedWeights> packs() = 0;
  /// A pack that this build made earlier for this target. It is used in place of a new one, unless
  /// `is_intact`, which is asked when the pack is first wanted, says no.
  virtual void offer(PackedWeights pack, std::function<bool()> is_intact) = 0;

  /// What an engine file should hold besides the packs, sorted by name.
  virtual std::vector<Blob> blobs() { return {}; }
  /// Intact blobs that this build made earlier for this target. They come before the first plan.
  virtual void restore(std::span<const Blob> /*blobs*/) {}
};

}  // namespace tenon
