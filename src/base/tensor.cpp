#include "tenon/tensor.h"

#include <limits>

#include "base/fail.h"
#include "base/memory.h"
#include "base/shape.h"

namespace tenon {

Tensor::Tensor(DType dtype, Shape shape) : Tensor(dtype, std::move(shape), nullptr) {
  std::shared_ptr<std::byte> memory = allocate(bytes());
  data_ = memory.get();
  owner_ = std::move(memory);
}

Tensor::Tensor(DType dtype, Shape shape, void* data, std::shared_ptr<const void> owner,
               Device device)
    : dtype_(dtype),
      device_(device),
      shape_(std::move(shape)),
      size_(element_count(shape_)),
      data_(data),
      owner_(std::move(owner)) {
  if (size_ > std::numeric_limits<int64_t>::max() / static_cast<int64_t>(size_of(dtype_))) {
    invalid("a {} tensor of shape {} is too large", name_of(dtype_), shape_);
  }
}

Tensor Tensor::reshaped(Shape shape) const {
  Tensor result(dtype_, std::move(shape), data_, owner_, device_);
  result.check_size(size_);
  return result;
}

void Tensor::check_readable(DType wanted) const {
  if (device_ != Device())
    invalid("the tensor is in the memory of cuda:{}, not of the host", device_.index);
  if (wanted != dtype_) invalid("the tensor holds {}, not {}", name_of(dtype_), name_of(wanted));
}

void Tensor::check_size(int64_t count) const {
  if (count != size_) invalid("the shape {} holds {} elements, not {}", shape_, size_, count);
}

}  // namespace tenon
