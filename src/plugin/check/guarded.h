#pragma once

#include <cstddef>
#include <string>

#include "plugin/check/gpu.h"

namespace tenon::plugin {

/// Memory with guard bytes on both sides. All of it starts as `fill`.
class Guarded {
 public:
  /// NaN in every floating-point type, so that reading a guard spoils a result.
  static constexpr std::byte kPoison{0xff};

  /// `name` is for errors, such as "output 0". With a `gpu`, the kernel gets a copy there.
  Guarded(std::string name, DType dtype, const Shape& shape, std::byte fill, const Gpu* gpu);
  /// A copy of `source`.
  Guarded(std::string name, const Tensor& source, std::byte fill, const Gpu* gpu);

  /// For the kernel.
  void* address() const;
  /// On the host.
  const Tensor& tensor() const { return tensor_; }
  /// Brings `tensor()` up to date with the GPU, and throws if a guard byte has changed.
  void collect() const;

 private:
  void send(const Gpu* gpu);

  std::string name_;
  std::byte fill_;
  const Gpu* gpu_ = nullptr;
  /// With the guards: on the host, and where the kernel works.
  Tensor whole_;
  Tensor given_;
  Tensor tensor_;
};

}  // namespace tenon::plugin
