#pragma once

#include <optional>

#include "tenon/engine.h"

namespace tenon {

/// What `check_operator` tries, and what it should get.
struct OperatorCheck {
  struct Input {
    /// A name stands for a random size, the same wherever it appears.
    std::vector<Dimension> shape;
    /// Absent, each floating-point type is tried.
    std::optional<DType> dtype;
    /// Elements are uniform between these.
    double low = -4;
    double high = 4;
    /// Whether the operator gets it as a constant.
    bool weight = false;
  };
  using Attribute =
      std::variant<int64_t, float, std::string, std::vector<int64_t>, std::vector<float>, Tensor>;

  std::string domain;
  std::string name;
  /// Of the domain, as a model would state it.
  int64_t version = 1;
  std::vector<Input> inputs;
  std::map<std::string, Attribute, std::less<>> attributes;
  /// Gets floating-point inputs as float64, and may give its outputs in any types.
  std::function<std::vector<Tensor>(const std::vector<Tensor>&)> reference;
  /// The error allowed in float32, as a part of 1 + |expected|. Narrower types get more.
  double tolerance = 1e-4;
  /// For each type.
  int trials = 10;
  uint64_t seed = 0;
};

struct OperatorReport {
  std::vector<DType> passed;
  std::vector<DType> declined;
  /// Devices for which the operator has a kernel that was not tried.
  std::vector<std::string> untried_devices;
};

/// Tries one of the operators that `options` gives on random shapes and data, in each type, on each
/// width of vector, in random windows, in place if it allows that, and restored from its saved
/// state, with guard bytes around all that it is given. Throws `Error` at the first fault.
/// On the GPU that `options` may name, it runs in one window, and also inside an engine.
TENON_API OperatorReport check_operator(const OperatorCheck& check, const Options& options = {});

}  // namespace tenon
