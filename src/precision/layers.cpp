#include "precision/layers.h"

#include <cmath>
#include <numeric>

#include "graph/reference/arrays.h"
#include "ops/quantized/wiring.h"

namespace tenon::precision {

bool Layer::may_be(const ops::Call& call) {
  return std::ranges::any_of(std::array{"Conv", "ConvTranspose", "Gemm", "MatMul"},
                             [&](const char* type) { return is_call_to(call, type); });
}

std::vector<Layer> Layer::find(const ops::Body& body) {
  const std::map<std::string, Tensor> constants(body.constants.begin(), body.constants.end());
  std::vector<Layer> layers;
  for (size_t position = 0; position < body.calls.size(); ++position) {
    const ops::Call& call = body.calls[position];
    const auto weights = constants.find(ops::input_of(call, 1));
    if (!may_be(call) || weights == constants.end() || weights->second.dtype() != DType::f32 ||
        weights->second.size() == 0) {
      continue;
    }
    Layer layer;
    layer.call = position;
    layer.input = call.inputs[0];
    layer.weights_ = weights->second;
    layer.is_transposed_ = is_call_to(call, "ConvTranspose");
    layer.is_conv_ = layer.is_transposed_ || is_call_to(call, "Conv");
    if (!layer.is_conv_ && layer.weights_.rank() != 2) continue;
    layer.groups_ = call.attributes.integer("group", 1);
    for (const int64_t stride : call.attributes.integers("strides", ops::Integers())) {
      if (!layer.is_transposed_) layer.stride_ *= stride;
    }
    layers.push_back(std::move(layer));
  }
  return layers;
}

void Layer::observe(const Tensor& tensor) {
  const std::span<const float> values = tensor.values<float>();
  histogram.add(values);
  const int axis = is_conv_ ? 1 : tensor.rank() - 1;
  const int64_t run = reference::count_from(tensor.shape(), axis + 1);
  sums_.resize(tensor.shape()[axis]);
  for (int64_t first = 0; first < tensor.size(); first += run) {
    const std::span<const float> part = values.subspan(first, run);
    sums_[first / run % sums_.size()] += std::reduce(part.begin(), part.end(), 0.0);
  }
  elements_ += static_cast<double>(tensor.size());
  ++samples_;
}

bool Layer::has_kernel() const {
  return !is_transposed_ && weights_.rank() <= 4 &&
         (groups_ == 1 || output_channels() == groups_ || weights_.shape()[1] % 4 == 0);
}

double Layer::multiplications() const {
  return input_elements() / static_cast<double>(std::ssize(sums_) * stride_) *
         static_cast<double>(weights_.size());
}

double Layer::saving() const {
  // Depthwise layers are bound by their loads and stores, not by multiplying.
  if (multiplications() == 0 || (groups_ > 1 && weights_.shape()[1] == 1)) return 0;
  // In cycles with AVX2: 16 or 32 multiplications in each, and the conversions on either side.
  constexpr double kPerInput = 0.5;
  constexpr double kPerOutput = 0.25;
  constexpr double kPerLayer = 2000;
  const double floats = multiplications() / 16;
  const double outputs = multiplications() / static_cast<double>(depth());
  return 1 -
         (floats / 2 + kPerInput * input_elements() + kPerOutput * outputs + kPerLayer) / floats;
}

Layer::Rounded Layer::rounded() const {
  constexpr float kMost = 127;
  const int64_t channels = output_channels();
  const int64_t taps = is_conv_ ? depth() / weights_.shape()[1] : 1;
  const double pixels = elements_ / static_cast<double>(sums_.size());
  const std::span<const float> weights = weights_.values<float>();
  Rounded result{Tensor(DType::i8, weights_.shape()), Tensor(DType::f32, {channels})};
  const std::span<int8_t> stored = result.weights.values<int8_t>();

  for (int64_t channel = 0; channel < channels; ++channel) {
    const auto at = [&](int64_t k) {
      return is_conv_ ? channel * depth() + k : k * channels + channel;
    };
    float largest = 0;
    for (int64_t k = 0; k < depth(); ++k) largest = std::max(largest, std::abs(weights[at(k)]));
    const float scale = std::isnormal(largest / kMost) ? largest / kMost : 1;
    const int64_t first_input = channel / (channels / groups_) * (depth() / taps);
    double lost = 0;
    for (int64_t k = 0; k < depth(); ++k) {
      const float steps = std::clamp(std::nearbyint(weights[at(k)] / scale), -kMost, kMost);
      stored[at(k)] = static_cast<int8_t>(steps);
      lost += (weights[at(k)] - steps * scale) * sums_[first_input + k / taps];
    }
    result.scales.values<float>()[channel] = scale;
    result.lost.push_back(static_cast<float>(lost / pixels));
  }
  return result;
}

}  // namespace tenon::precision
