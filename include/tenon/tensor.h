#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "tenon/dtype.h"

namespace tenon {

using Shape = std::vector<int64_t>;

/// Whose memory holds a tensor's elements.
struct Device {
  enum class Kind : uint8_t { cpu, cuda };

  Kind kind = Kind::cpu;
  int index = 0;

  bool operator==(const Device&) const = default;
};

/// A dense row-major array. Copies share their elements.
class TENON_API Tensor {
 public:
  /// An empty float32 tensor of shape [0].
  Tensor() = default;

  /// Allocates uninitialised elements on the host. Throws if a dimension is negative or the size
  /// overflows.
  Tensor(DType dtype, Shape shape);

  /// Uses the caller's memory without copying. It must outlive the tensor, unless `owner` keeps it.
  Tensor(DType dtype, Shape shape, void* data, std::shared_ptr<const void> owner = {},
         Device device = {});

  /// Copies `values`, whose number must match the shape.
  template <class T>
  static Tensor from(Shape shape, const std::vector<T>& values) {
    Tensor tensor(dtype_of<T>(), std::move(shape));
    tensor.check_size(static_cast<int64_t>(values.size()));
    std::copy(values.begin(), values.end(), tensor.values<T>().begin());
    return tensor;
  }

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int rank() const { return static_cast<int>(shape_.size()); }
  int64_t size() const { return size_; }
  size_t bytes() const { return static_cast<size_t>(size_) * size_of(dtype_); }
  void* data() const { return data_; }
  Device device() const { return device_; }

  /// The elements. Throws unless `T` is the tensor's type and they are on the host.
  template <class T>
  std::span<T> values() const {
    check_readable(dtype_of<std::remove_const_t<T>>());
    return {static_cast<T*>(data_), static_cast<size_t>(size_)};
  }

  /// The same elements under another shape of the same size.
  Tensor reshaped(Shape shape) const;

 private:
  void check_readable(DType wanted) const;
  void check_size(int64_t count) const;

  DType dtype_ = DType::f32;
  Device device_;
  Shape shape_{0};
  int64_t size_ = 0;
  void* data_ = nullptr;
  std::shared_ptr<const void> owner_;
};

}  // namespace tenon
