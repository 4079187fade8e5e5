#include "plugin/check/guarded.h"

#include <algorithm>

#include "base/fail.h"
#include "base/memory.h"
#include "graph/reference/arrays.h"

namespace tenon::plugin {
namespace {

using reference::bytes_of;

// Several rows of any tensor that a check makes.
constexpr size_t kGuardBytes = size_t{16} << 10;

}  // namespace

Guarded::Guarded(std::string name, DType dtype, const Shape& shape, std::byte fill, const Gpu* gpu)
    : name_(std::move(name)), fill_(fill) {
  const size_t bytes = Tensor(dtype, shape).bytes() + 2 * kGuardBytes;
  const std::shared_ptr<std::byte> memory = allocate(bytes);
  std::fill_n(memory.get(), bytes, fill);
  whole_ = Tensor(DType::u8, {static_cast<int64_t>(bytes)}, memory.get(), memory);
  tensor_ = Tensor(dtype, shape, memory.get() + kGuardBytes, memory);
  send(gpu);
}

Guarded::Guarded(std::string name, const Tensor& source, std::byte fill, const Gpu* gpu)
    : Guarded(std::move(name), source.dtype(), source.shape(), fill, nullptr) {
  std::copy_n(bytes_of(source), source.bytes(), bytes_of(tensor_));
  send(gpu);
}

void Guarded::send(const Gpu* gpu) {
  gpu_ = gpu;
  given_ = gpu != nullptr ? gpu->copy(gpu->device, whole_) : whole_;
}

void* Guarded::address() const {
  return bytes_of(given_) + kGuardBytes;
}

void Guarded::collect() const {
  if (gpu_ != nullptr)
    std::copy_n(bytes_of(gpu_->copy({}, given_)), whole_.bytes(), bytes_of(whole_));
  const auto is_intact = [&](const std::byte* guard) {
    return std::count(guard, guard + kGuardBytes, fill_) == kGuardBytes;
  };
  if (!is_intact(bytes_of(tensor_) - kGuardBytes))
    invalid("it wrote before the start of {}", name_);
  if (!is_intact(bytes_of(tensor_) + tensor_.bytes()))
    invalid("it wrote past the end of {}", name_);
}

}  // namespace tenon::plugin
