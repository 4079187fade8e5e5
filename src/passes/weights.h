#pragma once

#include <optional>
#include <span>

#include "graph/builder.h"
#include "passes/affine.h"

namespace tenon::passes {

/// The constant float32 weights and bias of a `Conv` or `MatMul`. Folding makes new tensors, since
/// the old ones may be shared or mapped, and only those that change.
class Weights {
 public:
  /// Absent for any other node, and for a product with a batch of matrices.
  static std::optional<Weights> of(const Graph& graph, const Node& node);

  int64_t input_channels() const { return groups_ * group_inputs_; }
  int64_t output_channels() const { return groups_ * group_outputs_; }

  /// Makes the layer apply a function to each channel of its result.
  void fold_after(std::span<const Affine> channels);
  /// Makes it apply one to each channel of its input, padding included.
  void fold_before(std::span<const Affine> channels);
  /// Makes it apply another layer to its input. Both are 1x1 convolutions in one group.
  void fold_before(const Weights& first);

  /// The layer's inputs, given the first.
  std::vector<ValueId> inputs(Builder& builder, ValueId x) const;

 private:
  enum class Side : uint8_t { input, output };

  /// Calls `visit(offset, input channel, output channel)` for each run of taps, in memory order.
  template <class Visit>
  void for_each_filter(const Visit& visit) const;
  void scale(Side side, std::span<const Affine> channels);
  std::vector<double> bias() const;
  void set_bias(const std::vector<double>& bias);

  Tensor weights_;
  std::optional<Tensor> bias_;
  /// A matrix is [input, output]; a convolution has [output, input in its group, taps...].
  bool is_matrix_ = false;
  int64_t groups_ = 1;
  int64_t group_inputs_ = 0;
  int64_t group_outputs_ = 0;
  int64_t taps_ = 1;
};

}  // namespace tenon::passes
