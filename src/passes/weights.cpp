#include "passes/weights.h"

#include <algorithm>

#include "passes/queries.h"

namespace tenon::passes {

std::optional<Weights> Weights::of(const Graph& graph, const Node& node) {
  const Tensor* weights = is_dot(node) ? graph.constant(node.inputs[1]) : nullptr;
  if (weights == nullptr || weights->dtype() != DType::f32 || weights->size() == 0) {
    return std::nullopt;
  }
  Weights result;
  result.weights_ = *weights;
  if (node.inputs.size() > 2) {
    result.bias_ = graph.values[node.inputs[2]].constant;
    if (!result.bias_) return std::nullopt;
  }
  const Shape& shape = weights->shape();
  if (const auto* conv = node.as<prim::Conv>()) {
    result.groups_ = conv->groups;
    result.group_outputs_ = shape[0] / conv->groups;
    result.group_inputs_ = shape[1];
    result.taps_ = weights->size() / (shape[0] * shape[1]);
  } else {
    if (shape.size() != 2) return std::nullopt;
    result.is_matrix_ = true;
    result.group_inputs_ = shape[0];
    result.group_outputs_ = shape[1];
  }
  return result;
}

void Weights::fold_after(std::span<const Affine> channels) {
  scale(Side::output, channels);
  std::vector<double> shifted = bias();
  for (size_t c = 0; c < shifted.size(); ++c) shifted[c] = channels[c].after({0, shifted[c]}).shift;
  set_bias(shifted);
}

void Weights::fold_before(std::span<const Affine> channels) {
  if (std::ranges::any_of(channels, [](const Affine& affine) { return affine.shift != 0; })) {
    const auto weights = weights_.values<const float>();
    std::vector<double> shifted = bias();
    for_each_filter([&](int64_t offset, int64_t input, int64_t output) {
      for (const float weight : weights.subspan(offset, taps_)) {
        shifted[output] += weight * channels[input].shift;
      }
    });
    set_bias(shifted);
  }
  scale(Side::input, channels);
}

void Weights::fold_before(const Weights& first) {
  std::vector<Affine> shifts;
  for (const double shift : first.bias()) shifts.push_back({1, shift});
  fold_before(shifts);

  const int64_t inputs = first.group_inputs_;
  Shape shape = weights_.shape();
  shape[1] = inputs;
  Tensor composed(DType::f32, std::move(shape));
  const auto own = weights_.values<const float>();
  const auto earlier = first.weights_.values<const float>();
  std::vector<double> sums;
  for (int64_t output = 0; output < group_outputs_; ++output) {
    sums.assign(inputs, 0);
    for (int64_t between = 0; between < group_inputs_; ++between) {
      const double weight = own[output * group_inputs_ + between];
      for (int64_t i = 0; i < inputs; ++i) sums[i] += weight * earlier[between * inputs + i];
    }
    std::ranges::transform(sums, composed.values<float>().begin() + output * inputs,
                           [](double sum) { return static_cast<float>(sum); });
  }
  weights_ = std::move(composed);
  group_inputs_ = inputs;
}

std::vector<ValueId> Weights::inputs(Builder& builder, ValueId x) const {
  std::vector<ValueId> inputs{x, builder.constant(weights_)};
  if (bias_) inputs.push_back(builder.constant(*bias_));
  return inputs;
}

template <class Visit>
void Weights::for_each_filter(const Visit& visit) const {
  int64_t offset = 0;
  if (is_matrix_) {
    for (int64_t input = 0; input < group_inputs_; ++input) {
      for (int64_t output = 0; output < group_outputs_; ++output) visit(offset++, input, output);
    }
    return;
  }
  for (int64_t output = 0; output < output_channels(); ++output) {
    const int64_t first = output / group_outputs_ * group_inputs_;
    for (int64_t input = first; input < first + group_inputs_; ++input, offset += taps_) {
      visit(offset, input, output);
    }
  }
}

void Weights::scale(Side side, std::span<const Affine> channels) {
  if (std::ranges::all_of(channels, [](const Affine& affine) { return affine.scale == 1; })) return;
  Tensor scaled(DType::f32, weights_.shape());
  const auto from = weights_.values<const float>();
  const auto to = scaled.values<float>();
  for_each_filter([&](int64_t offset, int64_t input, int64_t output) {
    const auto factor = static_cast<float>(channels[side == Side::input ? input : output].scale);
    for (int64_t i = offset; i < offset + taps_; ++i) to[i] = from[i] * factor;
  });
  weights_ = std::move(scaled);
}

std::vector<double> Weights::bias() const {
  std::vector<double> bias(output_channels());
  if (bias_) std::ranges::copy(bias_->values<const float>(), bias.begin());
  return bias;
}

void Weights::set_bias(const std::vector<double>& bias) {
  bias_ = Tensor::from({output_channels()}, std::vector<float>(bias.begin(), bias.end()));
}

}  // namespace tenon::passes
