#pragma once

#include <nanobind/nanobind.h>

#include <optional>
#include <string_view>

#include "tenon/tensor.h"

// Tensors on a GPU, to and from other libraries, without copies.

namespace tenon::python {

namespace nb = nanobind;

/// Whether the object offers elements in a GPU's memory.
bool is_on_gpu(nb::handle object);

/// The `cudaStream_t` for DLPack's number of a stream.
void* to_stream(uintptr_t number);

/// Takes the tensors of one run, and has each ready on that run's stream.
class Importer {
 public:
  /// Without a stream, it is the one that the first tensor's library is working on.
  explicit Importer(std::optional<void*> stream) : stream_(stream) {}

  /// The tensors keep their elements alive. `name` is for errors.
  Tensor input(std::string_view name, nb::handle object);
  Tensor buffer(std::string_view name, nb::handle object);

  void* stream() const { return stream_.value_or(nullptr); }

 private:
  struct Imported;

  Imported take(nb::handle object);

  std::optional<void*> stream_;
};

/// What `__dlpack__` returns. Consumers from before DLPack 1.0 need it without a version.
nb::object to_capsule(const Tensor& tensor, bool versioned);

/// What `__dlpack_device__` returns.
nb::tuple to_dlpack_device(Device device);

}  // namespace tenon::python
