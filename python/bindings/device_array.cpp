#include "device_array.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "convert.h"
#include "dlpack.h"
#include "gil.h"

namespace tenon::python {
namespace {

using namespace nb::literals;
using Pair = std::pair<int, int>;

/// DLPack's number for a consumer that sees to the order by itself.
constexpr intptr_t kNoStream = -1;

nb::object share(const DeviceArray& array, std::optional<intptr_t> stream,
                 std::optional<Pair> max_version, nb::handle device, std::optional<bool> copy) {
  const bool moves = !device.is_none() && !device.equal(to_dlpack_device(array.tensor.device()));
  if (moves || copy.value_or(false)) {
    throw nb::buffer_error("a DeviceArray is only shared where it is; numpy.asarray copies it");
  }
  if (stream != kNoStream) array.written.hold_back(to_stream(stream.value_or(0)));
  return to_capsule(array.tensor, max_version && max_version->first >= 1);
}

/// NumPy casts the result to `dtype` by itself.
nb::object to_host(const DeviceArray& array, nb::handle /*dtype*/, std::optional<bool> copy) {
  if (!copy.value_or(true)) throw nb::value_error("a DeviceArray reaches the host only as a copy");
  return to_array(without_gil([tensor = array.tensor, written = array.written] {
    written.wait();
    return cuda::copy_to({}, tensor);
  }));
}

/// What is now queued on the default stream counts as having written it.
DeviceArray ready(Tensor tensor) {
  const cuda::Event written(tensor.device(), nullptr);
  return {std::move(tensor), written};
}

DeviceArray to_device(nb::handle array, int index) {
  const Tensor tensor = to_tensor("array", array);
  return ready(without_gil([&] { return cuda::copy_to({Device::Kind::cuda, index}, tensor); }));
}

void* to_pointer(uintptr_t address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

DeviceArray view_at(uintptr_t address, nb::handle dtype, Shape shape, int index) {
  return ready(
      {to_dtype(dtype), std::move(shape), to_pointer(address), {}, {Device::Kind::cuda, index}});
}

DeviceArray view_of(nb::handle shared) {
  return ready(Importer(std::optional<void*>(nullptr)).buffer("value", shared));
}

nb::tuple shape_of(const DeviceArray& array) {
  return nb::tuple(nb::cast(array.tensor.shape()));
}

nb::object dtype_of(const DeviceArray& array) {
  return nb::module_::import_("numpy").attr("dtype")(to_python(name_of(array.tensor.dtype())));
}

nb::str device_of(const DeviceArray& array) {
  return nb::str("cuda:{}").format(array.tensor.device().index);
}

}  // namespace

void define_device_array(nb::module_& module) {
  module.def("to_device", to_device);
  module.def("device_array_at", view_at);
  module.def("device_array_of", view_of);
  module.def("address_of", [](const DeviceArray& array) {
    return reinterpret_cast<uintptr_t>(array.tensor.data());
  });
  module.def("wait_for", [](const DeviceArray& array) {
    without_gil([written = array.written] { written.wait(); });
  });
  nb::class_<DeviceArray>(module, "DeviceArray",
                          "An output on a GPU, which may still be being computed.\n\n"
                          "torch.from_dlpack and cupy.from_dlpack share it, in order with their "
                          "current stream. numpy.asarray waits for it and copies it.")
      .def_prop_ro("shape", shape_of)
      .def_prop_ro("dtype", dtype_of)
      .def_prop_ro("device", device_of)
      .def("__dlpack__", share, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack_device__",
           [](const DeviceArray& self) { return to_dlpack_device(self.tensor.device()); })
      .def("__array__", to_host, "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__repr__",
           [](const DeviceArray& self) {
             return nb::str("<tenon.DeviceArray {}{} on {}>")
                 .format(dtype_of(self), self.tensor.shape(), device_of(self));
           })
      .attr("__module__") = "tenon";
}

}  // namespace tenon::python
