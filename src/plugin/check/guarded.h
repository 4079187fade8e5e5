#pragma once

#include <cstddef>
#include <string>

#include "tenon/tensor.h"

namespace tenon::plugin {

/// Memory with guard bytes on both sides. All of it starts as `fill`.
class Guarded {
 public:
  /// NaN in every floating-point type, so that reading a guard spoils a result.
  static constexpr std::byte kPoison{0xff};

  /// `name` is for errors, such as "output 0".
  Guarded(std::string name, DType dtype, const Shape& shape, std::byte fill);
  /// A copy of `source`.
  Guarded(std::string name, const Tensor& source, std::byte fill);

  const Tensor& tensor() const { return tensor_; }
  /// Throws if a guard byte has changed.
  void check_guards() const;

 private:
  std::string name_;
  std::byte fill_;
  Tensor tensor_;
};

}  // namespace tenon::plugin
