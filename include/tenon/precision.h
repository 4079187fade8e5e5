#pragma once

#include <optional>

#include "tenon/engine.h"

// Measuring what a low precision costs, and quantising. These are in Tenon::tenon, not in
// Tenon::runtime.
//
// An *error* is the norm of a tensor's difference from the reference, over the reference's norm.
// Channels of a model's output that are far smaller than the others, such as scores beside box
// coordinates, are measured by themselves, and the worse figure counts.

namespace tenon {

/// An ONNX file, or the bytes of a model that has no external data.
using OnnxSource = std::variant<std::filesystem::path, std::span<const std::byte>>;

struct VerifyOptions {
  /// The largest error that passes. By default 1e-4 for fp32, 1e-2 for tf32, 2e-2 for half and for
  /// models in 16-bit floats, and 1e-1 for quantised models.
  std::optional<double> tolerance;
  /// The model from which this one was made; tensors of the same name are compared. By default the
  /// model itself, with every node pinned to fp32.
  std::optional<OnnxSource> reference;
};

/// How far one tensor is from the reference.
struct Deviation {
  std::string tensor;
  /// The ONNX node that computes it, and that node's operator.
  std::string node;
  std::string op_type;
  /// Infinite if the shapes differ, or `non_finite` is not 0.
  double error = 0;
  /// How many elements are NaN, or are infinite where the reference differs.
  int64_t non_finite = 0;
};

struct Verification {
  double tolerance = 0;
  /// Of the model as `load` runs it.
  std::vector<Deviation> outputs;
  /// Of the last node of each step of that run, in the model's order.
  std::vector<Deviation> steps;
  /// Set if an output fails: the first node that is not finite if that output is not, and else the
  /// first whose error is beyond the tolerance.
  std::optional<Deviation> first_failure;
};

/// Runs a model with `options`, and compares it with the plain float32 implementation of each node.
TENON_API Verification verify(const OnnxSource& model, const Tensors& inputs,
                              const Options& options = {}, const VerifyOptions& verifying = {});

/// Typical inputs. Each may be asked for several times, and must be the same each time.
struct Samples {
  int64_t count = 0;
  std::function<Tensors(int64_t index)> get;
};

struct QuantizeOptions {
  /// The largest error of an output on the samples that are kept out of calibration.
  double max_error = 0.05;
  Progress progress;
};

/// A convolution or a product with weights.
struct QuantizedLayer {
  enum class Choice : uint8_t {
    int8,
    pinned,
    no_kernel,
    no_gain,
    not_finite,
    inaccurate,
  };

  std::string node;
  std::string op_type;
  Choice choice = Choice::int8;
  /// In one run, on average.
  double multiplications = 0;
  /// The outputs' error if it alone is quantised. This is measured only if the target is missed.
  std::optional<double> error;
};

struct QuantizeReport {
  std::vector<QuantizedLayer> layers;
  /// Of the model that was written, on the samples that were kept out.
  double error = 0;
  int64_t calibration_samples = 0;
  int64_t held_out_samples = 0;
};

/// Writes a float32 model as standard ONNX with QuantizeLinear and DequantizeLinear, atomically. It
/// runs on the CPU. Layers that `options` pins stay in float32.
TENON_API QuantizeReport quantize(const OnnxSource& model, const std::filesystem::path& path,
                                  const Samples& samples, const QuantizeOptions& quantizing = {},
                                  const Options& options = {});

}  // namespace tenon
