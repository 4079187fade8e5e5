#pragma once

#include <memory>

#include "cuda/driver/gpu.h"

// What the driver hands out, with an owner. All is made while the GPU's context is current, and may
// be dropped on any thread.

namespace tenon::cuda {

struct Release {
  const Gpu* gpu = nullptr;

  void operator()(api::Stream stream) const;
  void operator()(api::Event event) const;
  void operator()(api::Module module) const;
  void operator()(api::Graph graph) const;
  void operator()(api::GraphExec graph) const;
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

/// It does not wait for the default stream.
Owned<api::Stream> make_stream(const Gpu& gpu);
Owned<api::Event> make_event(const Gpu& gpu);

/// A block that kernels can address. Freeing it waits for the work that the GPU has been given.
class Memory {
 public:
  Memory() = default;
  /// Both throw `Error` when memory runs out.
  static Memory on_device(const Gpu& gpu, size_t bytes);
  /// On the host, where copies to and from the GPU need no detour.
  static Memory pinned(const Gpu& gpu, size_t bytes);

  std::byte* data() const { return data_.get(); }
  size_t size() const { return data_ ? size_ : 0; }

 private:
  struct Free {
    const Gpu* gpu;
    bool pinned;

    void operator()(std::byte* data) const;
  };

  Memory(std::byte* data, size_t size, Free free) : data_(data, free), size_(size) {}

  std::unique_ptr<std::byte, Free> data_{nullptr, Free{}};
  size_t size_ = 0;
};

inline api::Address address_of(const void* pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

/// In any direction.
void enqueue_copy(const void* from, void* to, size_t bytes, api::Stream stream);
void record(api::Event event, api::Stream stream);
/// Makes later work on the stream wait for the event.
void enqueue_wait(api::Event event, api::Stream stream);
void synchronize(api::Stream stream);

}  // namespace tenon::cuda
