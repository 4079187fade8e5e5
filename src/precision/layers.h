#pragma once

#include "ops/model.h"
#include "precision/histogram.h"
#include "tenon/precision.h"

namespace tenon::precision {

/// A Conv, ConvTranspose, Gemm or MatMul with constant float32 weights, as the exporter writes it,
/// and what calibration has seen of its input.
class Layer {
 public:
  /// Whether the call is to one of those operators.
  static bool may_be(const ops::Call& call);
  /// All of a body's layers, in order.
  static std::vector<Layer> find(const ops::Body& body);

  void observe(const Tensor& tensor);

  /// Whether the CPU has an integer kernel for it.
  bool has_kernel() const;
  double multiplications() const;
  /// The share of its time that integers save, where they multiply only twice as fast as floats.
  /// That is the least on any CPU.
  double saving() const;

  /// Symmetric int8 with a scale for each output channel.
  struct Rounded {
    Tensor weights;
    Tensor scales;
    /// For each output channel, what rounding the weights takes from its mean.
    std::vector<float> lost;
  };
  Rounded rounded() const;

  /// The weights' axis of output channels.
  int64_t output_axis() const { return is_conv_ ? 0 : 1; }

  size_t call = 0;
  std::string input;
  Histogram histogram;

 private:
  int64_t output_channels() const { return weights_.shape()[output_axis()]; }
  int64_t depth() const { return weights_.size() / output_channels(); }
  double input_elements() const { return elements_ / static_cast<double>(samples_); }

  Tensor weights_;
  bool is_conv_ = false;
  bool is_transposed_ = false;
  int64_t groups_ = 1;
  /// Input pixels for each output pixel.
  int64_t stride_ = 1;

  int64_t samples_ = 0;
  double elements_ = 0;
  /// Of each input channel.
  std::vector<double> sums_;
};

}  // namespace tenon::precision
