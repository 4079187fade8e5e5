#include "dlpack.h"

#include <dlpack/dlpack.h>

#include "convert.h"

namespace tenon::python {
namespace {

using namespace nb::literals;

/// DLPack's number for the default stream, since 0 would be ambiguous.
constexpr uintptr_t kDefaultStream = 1;

template <class Managed>
constexpr bool kVersioned = std::is_same_v<Managed, DLManagedTensorVersioned>;
template <class Managed>
constexpr const char* kFresh = kVersioned<Managed> ? "dltensor_versioned" : "dltensor";
template <class Managed>
constexpr const char* kUsed = kVersioned<Managed> ? "used_dltensor_versioned" : "used_dltensor";

bool is_gpu(int type) {
  return type == kDLCUDA || type == kDLCUDAManaged;
}

/// The table of C functions that a type may offer. It saves the microseconds that `__dlpack__`
/// spends in Python, and tells the stream that its library is working on.
const DLPackExchangeAPI* exchange_of(nb::handle object) {
  static PyObject* const attribute = PyUnicode_InternFromString("__dlpack_c_exchange_api__");
  constexpr const char* kName = "dlpack_exchange_api";
  const nb::object capsule = nb::getattr(object.type(), attribute, nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), kName) == 0) return nullptr;
  const auto* table =
      static_cast<DLPackExchangeAPIHeader*>(PyCapsule_GetPointer(capsule.ptr(), kName));
  while (table != nullptr && table->version.major != DLPACK_MAJOR_VERSION) table = table->prev_api;
  return reinterpret_cast<const DLPackExchangeAPI*>(table);
}

/// The stream that the CUDA array interface names, as CuPy's does, or else the default one.
void* stream_in_interface(nb::handle object) {
  const nb::object interface = nb::getattr(object, "__cuda_array_interface__", nb::none());
  if (!nb::isinstance<nb::dict>(interface)) return nullptr;
  uintptr_t number = 0;
  return nb::try_cast(interface.attr("get")("stream"), number) ? to_stream(number) : nullptr;
}

nb::object call_dlpack(nb::handle object, void* stream) {
  const uintptr_t number = stream == nullptr ? kDefaultStream : reinterpret_cast<uintptr_t>(stream);
  const nb::object method = object.attr("__dlpack__");
  try {
    return method("stream"_a = number,
                  "max_version"_a = nb::make_tuple(DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
  }
  return method("stream"_a = number);
}

/// The strides of an axis of size 1, and of an empty tensor, mean nothing.
bool is_dense(const DLTensor& tensor, const Shape& shape) {
  if (tensor.strides == nullptr || std::ranges::contains(shape, 0)) return true;
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) {
    if (shape[axis] != 1 && tensor.strides[axis] != stride) return false;
  }
  return true;
}

/// Gives errors, the other library's too, the name of the tensor.
template <class Work>
Tensor naming(std::string_view role, std::string_view name, const Work& work) {
  const auto failure = [&](const std::string& problem) {
    return InvalidError(std::string(role) + " '" + std::string(name) + "' " + problem);
  };
  try {
    return work();
  } catch (const InvalidError& error) {
    throw failure(error.what());
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    throw failure("cannot be shared through DLPack: " + from_python(nb::str(error.value())));
  }
}

template <class Managed>
nb::object export_as(const Tensor& tensor) {
  struct Exported {
    Tensor tensor;
    Shape shape;
    Shape strides;
    Managed managed;
  };
  auto exported = std::make_unique<Exported>(tensor, tensor.shape(), Shape(tensor.rank(), 1));
  auto& [kept, shape, strides, managed] = *exported;
  for (int axis = kept.rank() - 1; axis > 0; --axis)
    strides[axis - 1] = strides[axis] * shape[axis];
  const auto [code, bits, lanes] = to_dlpack(kept.dtype());
  managed.dl_tensor = {.data = kept.data(),
                       .device = {kDLCUDA, kept.device().index},
                       .ndim = kept.rank(),
                       .dtype = {code, bits, lanes},
                       .shape = shape.data(),
                       .strides = strides.data()};
  if constexpr (kVersioned<Managed>) managed.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
  managed.manager_ctx = exported.get();
  managed.deleter = [](Managed* self) { delete static_cast<Exported*>(self->manager_ctx); };

  // A consumer renames the capsule, and then calls the deleter itself.
  PyObject* capsule = PyCapsule_New(&managed, kFresh<Managed>, [](PyObject* self) {
    if (PyCapsule_IsValid(self, kFresh<Managed>) == 0) return;
    auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(self, kFresh<Managed>));
    unused->deleter(unused);
  });
  if (capsule == nullptr) throw nb::python_error();
  std::ignore = exported.release();
  return nb::steal(capsule);
}

}  // namespace

struct Importer::Imported {
  template <class Managed>
  explicit Imported(Managed* managed)
      : owner(managed,
              [](Managed* self) {
                if (self->deleter != nullptr) self->deleter(self);
              }),
        described(&managed->dl_tensor) {
    if constexpr (kVersioned<Managed>) {
      if (managed->version.major != DLPACK_MAJOR_VERSION) {
        throw InvalidError("comes in a version of DLPack that Tenon does not know");
      }
      is_writable =
          (managed->flags & (DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED)) == 0;
    }
  }

  template <class Managed>
  static Imported consume(nb::handle capsule) {
    auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), kFresh<Managed>));
    if (managed == nullptr) throw nb::python_error();
    PyCapsule_SetName(capsule.ptr(), kUsed<Managed>);
    return Imported(managed);
  }

  Tensor tensor() const {
    const auto [code, bits, lanes] = described->dtype;
    const std::optional<DType> dtype = from_dlpack({code, bits, lanes});
    if (!dtype) throw InvalidError("must hold real numbers or booleans, of a type that NumPy has");
    if (!is_gpu(described->device.device_type)) throw InvalidError("is not where it claims to be");
    Shape shape(described->shape, described->shape + described->ndim);
    if (!is_dense(*described, shape)) {
      throw InvalidError(
          "is on the GPU, so it must be C-contiguous; see torch.Tensor.contiguous or "
          "cupy.ascontiguousarray");
    }
    return {*dtype, std::move(shape),
            static_cast<std::byte*>(described->data) + described->byte_offset, owner,
            Device{Device::Kind::cuda, described->device.device_id}};
  }

  std::shared_ptr<const void> owner;
  const DLTensor* described;
  bool is_writable = true;
};

bool is_on_gpu(nb::handle object) {
  const DLPackExchangeAPI* exchange = exchange_of(object);
  if (exchange != nullptr && exchange->dltensor_from_py_object_no_sync != nullptr) {
    DLTensor tensor;
    if (exchange->dltensor_from_py_object_no_sync(object.ptr(), &tensor) == 0) {
      return is_gpu(tensor.device.device_type);
    }
    PyErr_Clear();
  }
  const nb::object method = nb::getattr(object, "__dlpack_device__", nb::none());
  return !method.is_none() && is_gpu(static_cast<int>(nb::int_(nb::object(method()[0]))));
}

void* to_stream(uintptr_t number) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): streams travel as numbers in Python.
  return number == kDefaultStream ? nullptr : reinterpret_cast<void*>(number);
}

Tensor Importer::input(std::string_view name, nb::handle object) {
  return naming("input", name, [&] { return take(object).tensor(); });
}

Tensor Importer::buffer(std::string_view name, nb::handle object) {
  return naming("the buffer for output", name, [&] {
    const Imported imported = take(object);
    if (!imported.is_writable) throw InvalidError("must be writable");
    return imported.tensor();
  });
}

Importer::Imported Importer::take(nb::handle object) {
  if (const DLPackExchangeAPI* exchange = exchange_of(object)) {
    DLManagedTensorVersioned* managed = nullptr;
    if (exchange->managed_tensor_from_py_object_no_sync(object.ptr(), &managed) != 0) {
      throw nb::python_error();
    }
    Imported imported(managed);
    const auto [type, index] = imported.described->device;
    void* current = nullptr;
    if (exchange->current_work_stream(type, index, &current) != 0) throw nb::python_error();
    current = to_stream(reinterpret_cast<uintptr_t>(current));
    if (!stream_) stream_ = current;
    if (*stream_ == current) return imported;
  }
  if (!stream_) stream_ = stream_in_interface(object);

  // The other library makes the run's stream wait for its own.
  const nb::object capsule = call_dlpack(object, *stream_);
  return PyCapsule_IsValid(capsule.ptr(), kFresh<DLManagedTensor>) != 0
             ? Imported::consume<DLManagedTensor>(capsule)
             : Imported::consume<DLManagedTensorVersioned>(capsule);
}

nb::object to_capsule(const Tensor& tensor, bool versioned) {
  return versioned ? export_as<DLManagedTensorVersioned>(tensor)
                   : export_as<DLManagedTensor>(tensor);
}

nb::tuple to_dlpack_device(Device device) {
  return nb::make_tuple(static_cast<int>(kDLCUDA), device.index);
}

}  // namespace tenon::python
