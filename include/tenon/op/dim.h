#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <optional>

#include "tenon/op/status.h"

namespace tenon::op {

/// A size that may not be known yet, for the length of the call that was given it. Arithmetic on it
/// builds an expression, and division rounds down.
class Dim {
 public:
  Dim() = default;
  template <std::integral T>
  Dim(T value) : value_(static_cast<int64_t>(value)) {}  // NOLINT(google-explicit-constructor)
  Dim(const TenonDimBuilder& builder, TenonDim handle) : builder_(&builder), value_(handle) {}

  /// The value, if the host knows it. It knows all of them before it configures a kernel.
  std::optional<int64_t> known() const {
    int64_t value = value_;
    if (builder_ != nullptr && builder_->known(builder_->host, value_, &value) == 0) return {};
    return value;
  }

  TenonDim handle_in(const TenonDimBuilder& builder) const {
    TenonDim handle = value_;
    if (builder_ == nullptr) detail::call(builder.constant, builder.host, value_, &handle);
    return handle;
  }

  friend Dim operator+(Dim a, Dim b) { return apply(TENON_ADD, a, b); }
  friend Dim operator-(Dim a, Dim b) { return apply(TENON_SUBTRACT, a, b); }
  friend Dim operator*(Dim a, Dim b) { return apply(TENON_MULTIPLY, a, b); }
  friend Dim operator/(Dim a, Dim b) { return apply(TENON_DIVIDE, a, b); }
  friend Dim min(Dim a, Dim b) { return apply(TENON_MIN, a, b); }
  friend Dim max(Dim a, Dim b) { return apply(TENON_MAX, a, b); }

 private:
  static Dim apply(TenonOperation operation, Dim a, Dim b) {
    const TenonDimBuilder* builder = a.builder_ != nullptr ? a.builder_ : b.builder_;
    if (builder == nullptr) return compute(operation, a.value_, b.value_);
    TenonDim result = 0;
    detail::call(builder->apply, builder->host, operation, a.handle_in(*builder),
                 b.handle_in(*builder), &result);
    return {*builder, result};
  }

  static int64_t compute(TenonOperation operation, int64_t a, int64_t b) {
    int64_t result = 0;
    bool overflows = false;
    switch (operation) {
      case TENON_ADD: overflows = __builtin_add_overflow(a, b, &result); break;
      case TENON_SUBTRACT: overflows = __builtin_sub_overflow(a, b, &result); break;
      case TENON_MULTIPLY: overflows = __builtin_mul_overflow(a, b, &result); break;
      case TENON_MIN: return std::min(a, b);
      case TENON_MAX: return std::max(a, b);
      default:
        require(b > 0, "a size can be divided only by a positive number");
        return a / b - (a % b < 0 ? 1 : 0);
    }
    require(!overflows, "a size is too large");
    return result;
  }

  const TenonDimBuilder* builder_ = nullptr;
  /// The host's handle, or without a builder a plain number.
  int64_t value_ = 0;
};

/// False only if both are known and differ, which makes it the test for a shape rule's checks.
inline bool may_equal(Dim a, Dim b) {
  const std::optional<int64_t> difference = (a - b).known();
  return !difference || *difference == 0;
}

/// floor(size * scale), with `scale` read as the simplest fraction that rounds to it: 0.7F is 7/10.
inline Dim scaled(Dim size, float scale) {
  require(scale > 1e-6F && scale < 1e6F, "a scale must lie between 1e-6 and 1e6");
  // The convergents of its continued fraction.
  int64_t numerator = 1;
  int64_t denominator = 0;
  int64_t earlier_numerator = 0;
  int64_t earlier_denominator = 1;
  for (double rest = scale;; rest = 1 / (rest - std::floor(rest))) {
    const auto whole = static_cast<int64_t>(rest);
    std::swap(numerator, earlier_numerator += whole * numerator);
    std::swap(denominator, earlier_denominator += whole * denominator);
    const double fraction = static_cast<double>(numerator) / static_cast<double>(denominator);
    if (static_cast<float>(fraction) == scale) return size * numerator / denominator;
  }
}

}  // namespace tenon::op
