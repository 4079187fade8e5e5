#include <cstring>

#include "cuda/driver/resources.h"
#include "tenon/cuda.h"

namespace tenon::cuda {

std::string why_unavailable(int index) {
  try {
    Gpu::open(index);
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

Tensor copy_to(Device device, const Tensor& tensor, void* stream) {
  Tensor result;
  if (device == Device()) {
    result = Tensor(tensor.dtype(), tensor.shape());
  } else {
    const Gpu& gpu = Gpu::open(device.index);
    const Gpu::Scope scope(gpu);
    const auto memory = std::make_shared<Memory>(Memory::on_device(gpu, tensor.bytes()));
    result = Tensor(tensor.dtype(), tensor.shape(), memory->data(), memory, device);
  }

  const Device worker = tensor.device() == Device() ? device : tensor.device();
  if (worker == Device()) {
    if (tensor.size() != 0) std::memcpy(result.data(), tensor.data(), tensor.bytes());
    return result;
  }
  const Gpu::Scope scope(Gpu::open(worker.index));
  enqueue_copy(tensor.data(), result.data(), tensor.bytes(), static_cast<api::Stream>(stream));
  synchronize(static_cast<api::Stream>(stream));
  return result;
}

struct Event::State {
  const Gpu& gpu;
  Owned<api::Event> event;
};

Event::Event(Device device, void* stream) {
  const Gpu& gpu = Gpu::open(device.index);
  const Gpu::Scope scope(gpu);
  state_ = std::make_shared<const State>(gpu, make_event(gpu));
  record(state_->event.get(), static_cast<api::Stream>(stream));
}

bool Event::is_done() const {
  const Gpu::Scope scope(state_->gpu);
  return driver().cuEventQuery(state_->event.get()) != api::kNotReady;
}

void Event::wait() const {
  const Gpu::Scope scope(state_->gpu);
  check(driver().cuEventSynchronize(state_->event.get()), "finish the work on the GPU");
}

void Event::hold_back(void* stream) const {
  const Gpu::Scope scope(state_->gpu);
  enqueue_wait(state_->event.get(), static_cast<api::Stream>(stream));
}

}  // namespace tenon::cuda
