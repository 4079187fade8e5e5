#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "cuda/plan/step.h"
#include "cuda/target.h"
#include "layout/pack_cache.h"
#include "layout/placement.h"

namespace tenon::cuda {

/// For the text that describes a problem, the name of the candidate to use.
using Choices = std::map<std::string, std::string, std::less<>>;

/// A place where the planner had several ways to go.
struct Decision {
  std::string problem;
  /// The cost model's favourite is first.
  std::vector<std::string> candidates;
  size_t taken = 0;
};

struct Settings {
  Target target;
  Precision precision = Precision::fp32;
  /// Whether kernels are made for these very shapes. Otherwise a kernel's source may depend on
  /// types, ranks, attributes and the shapes of weights, but on no other size.
  bool exact = true;
  /// Overrides the cost model where it names a candidate that is on offer. Null for none.
  const Choices* choices = nullptr;
  /// The types in which the inputs and then the outputs are stored. Empty for the graph's own.
  std::span<const DType> port_types;
};

/// Turns the nodes of a static graph into steps. A primitive's planning function asks it for views
/// of the node's operands and results, and emits steps. No result is empty; an operand may be.
///
/// A float32 value may be stored as float16, so kernels go by the types of views. Every buffer is
/// aligned to 16 bytes at least.
class Planner final : public Placement {
 public:
  struct Result {
    /// Temporaries have no positions yet. Constants are on the host, and equal ones of different
    /// plans have the same address there.
    std::vector<Buffer> buffers;
    std::vector<Step> steps;
    std::vector<Decision> decisions;
  };
  static Result plan(const Graph& graph, const Settings& settings, PackCache& packs);

  const Target& target() const { return settings_.target; }
  Precision precision() const { return settings_.precision; }
  bool exact() const { return settings_.exact; }

  Call call(std::string header, std::string function) const;
  /// A view of the pack that `PackCache::find` gives.
  View pack(const Tensor& source, std::string_view format, Shape parameters,
            const std::function<Tensor()>& make);

  /// A `Map` with its operands, of which `own` is left to the kernel.
  Pointwise pointwise(const Node& map, std::optional<ValueId> own = {});
  /// The value as a kernel should read it: that of a `Map` is computed on the way if it was
  /// deferred, as it may be for the first operand of a `Conv`, `MatMul` or `Reduce`.
  Pointwise source(ValueId value);
  /// Where the current node's only result goes. It takes over the `Map` that follows, if that can
  /// be fused. The views have any strides. Those of a pointwise layer may have more axes than it.
  Sink sink();

  /// The node after this one and its fused `Map`, if it alone reads their result, as its first
  /// input.
  const Node* next_layer(const Node& node) const;

  /// Whether a kernel should take its rows from the last to the first, which it then must. Where
  /// tensors exceed the L2 cache, a reader starts with what their writer has left in there.
  bool goes_backwards(const View& input, const View& output);

  /// The position of the candidate to use. The steps emitted from here to the end of the node, or
  /// to the next choice, are timed together when the candidates are tuned.
  size_t choose(std::string problem, std::vector<std::string> candidates);
  void emit(Step step);

 private:
  Planner(const Graph& graph, const Settings& settings, PackCache& packs);

  void plan_computation(const Node& node) override;
  void plan_kernel(const Node& node);
  void emit_copy(const View& from, const View& to) override;
  DType storage(ValueId value) const override;

  Settings settings_;
  PackCache& packs_;
  std::vector<bool> halved_;
  /// The `Map` that the current node computes while it reads.
  const Node* deferred_ = nullptr;
  /// Values that exist only as an `upsampled_view`.
  std::map<ValueId, View> upsampled_;
  std::set<BufferId> written_backwards_;
  int decision_ = -1;
  Result result_;
};

}  // namespace tenon::cuda
