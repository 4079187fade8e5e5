#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "tenon/op/module.h"
#include "tenon/tensor.h"

/// Kernels on the caller's own memory, with no model. `validate` checks descriptions and changes
/// nothing, `configure` prepares once, and `run` does all of the work or any window of it. A
/// configured kernel is immutable: copies share it, and any number of threads may run it.
namespace tenon::kernels {

/// A tensor without its address.
struct Description {
  /// float32, float16, bfloat16, or an integer of 8 or 16 bits.
  DType dtype = DType::f32;
  Shape shape;
  /// In elements, of either sign. Empty stands for dense and row-major.
  Shape strides;
  /// An integer q stands for (q - zero_point) * scale.
  float scale = 1;
  int32_t zero_point = 0;
};

/// The units of work from `begin` to `end` - 1. Windows that do not overlap may run at the same
/// time, and give the bits that one run of the whole gives.
struct TENON_API Window {
  int64_t begin = 0;
  int64_t end = 0;

  /// Number `index` of `parts` nearly equal windows that make up this one.
  Window part(int64_t index, int64_t parts) const;
};

/// True if `configure` would succeed. Otherwise it has the message that would be thrown.
struct Status {
  std::string error;

  explicit operator bool() const { return error.empty(); }
};

enum class Builtin : uint8_t {
  logistic,                  // 1 / (1 + exp(-x))
  tanh,                      // a tanh(b x); a = b = 1
  relu,                      // max(0, x)
  bounded_relu,              // min(a, max(0, x)); a = 6
  lower_upper_bounded_relu,  // min(a, max(b, x)); a = 1, b = -1
  leaky_relu,                // x if x > 0, else a x; a = 0.01
  hard_swish,                // x clamp(x + 3, 0, 6) / 6
  gelu,                      // x (1 + erf(x / sqrt(2))) / 2
  soft_relu,                 // log(1 + exp(x))
  elu,                       // x if x > 0, else a (exp(x) - 1); a = 1
  swish,                     // x / (1 + exp(-a x)); a = 1
  abs,
  square,
  sqrt,
  identity,
  linear,  // a x + b; a = 1, b = 0
};

/// What an `Activation` computes.
struct TENON_API Function {
  using Attributes = std::map<std::string, std::variant<int64_t, float, std::string>>;

  /// Throws if it is given a parameter that its formula lacks.
  Function(Builtin builtin, std::optional<double> a = {}, std::optional<double> b = {});
  /// Any pointwise operator, such as `op::pointwise([](auto x) { return x * x; })`.
  Function(op::Definition pointwise, Attributes given = {})
      : definition(std::move(pointwise)), attributes(std::move(given)) {}

  op::Definition definition;
  Attributes attributes;
};

/// A pointwise function of inputs that broadcast. On integers it is defined as dequantise, apply,
/// quantise. A unit of its windows is an element, counted as the output's axes lie in memory.
class TENON_API Activation {
 public:
  /// Without an output, the first input's description serves, as it must to work in place. An
  /// output without a shape gets that of the inputs.
  static Status validate(const Function& function, const std::vector<Description>& inputs,
                         const std::optional<Description>& output = {});
  /// `threads` is for runs without a window; 0 stands for the cores that the process may use.
  static Activation configure(const Function& function, const std::vector<Description>& inputs,
                              const std::optional<Description>& output = {}, int threads = 0);

  /// With shape and strides filled in.
  const Description& output() const;
  /// The whole of the work.
  Window window() const;

  /// The pointers are to the elements of index 0. The output may be an input that has its strides
  /// and element size; other overlaps throw. A window runs on the calling thread alone.
  void run(std::span<const void* const> inputs, void* output,
           std::optional<Window> window = {}) const;
  void run(const void* input, void* output, std::optional<Window> window = {}) const {
    run({&input, 1}, output, window);
  }

 private:
  struct State;
  explicit Activation(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

/// The names mean what they do in ONNX's Resize.
struct ResizeOptions {
  enum class Mode : uint8_t { nearest, linear, cubic };
  enum class Coordinates : uint8_t { half_pixel, align_corners, asymmetric };
  enum class Rounding : uint8_t { round_prefer_floor, round_prefer_ceil, floor, ceil };

  Mode mode = Mode::linear;
  Coordinates coordinates = Coordinates::half_pixel;
  /// For `nearest`.
  Rounding rounding = Rounding::round_prefer_floor;
  /// Height and width. Negative axes count from the end, so {-3, -2} suits channels last.
  std::array<int, 2> axes{-2, -1};
  float cubic_coefficient = -0.75F;
  bool antialias = false;
};

/// Resamples two axes to the output's sizes. A unit of its windows is a row of an output image,
/// with its channels if those lie innermost.
class TENON_API Resize {
 public:
  static Status validate(const Description& input, const Description& output,
                         const ResizeOptions& options = {});
  static Resize configure(const Description& input, const Description& output,
                          const ResizeOptions& options = {}, int threads = 0);

  const Description& output() const;
  Window window() const;

  /// Throws if the two overlap.
  void run(const void* input, void* output, std::optional<Window> window = {}) const;

 private:
  struct State;
  explicit Resize(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

}  // namespace tenon::kernels
