// The package checks each array against its kernel's description before it calls here.

#include "kernels.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "convert.h"
#include "gil.h"
#include "pointwise.h"
#include "tenon/kernels.h"

namespace tenon::python {
namespace {

using kernels::Activation;
using kernels::Builtin;
using kernels::Description;
using kernels::Function;
using kernels::Resize;
using kernels::ResizeOptions;

using Bounds = std::optional<std::pair<int64_t, int64_t>>;

/// The address of an array of any type, even one that has no buffer format, such as bfloat16.
void* address_of(nb::handle array, int flags) {
  Py_buffer buffer;
  if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_STRIDES | flags) != 0)
    throw nb::python_error();
  void* address = buffer.buf;
  PyBuffer_Release(&buffer);
  return address;
}

template <class Kernel>
void run(const Kernel& kernel, const nb::list& arrays, nb::handle out, const Bounds& bounds) {
  std::vector<const void*> inputs;
  inputs.reserve(arrays.size());
  for (const nb::handle array : arrays) inputs.push_back(address_of(array, 0));
  void* output = address_of(out, PyBUF_WRITABLE);
  std::optional<kernels::Window> window;
  if (bounds) window = {bounds->first, bounds->second};
  without_gil([&] {
    if constexpr (std::is_same_v<Kernel, Resize>) {
      kernel.run(inputs.at(0), output, window);
    } else {
      kernel.run(inputs, output, window);
    }
  });
}

template <class Kernel, class... Request>
void define_kernel(nb::module_& module, const char* name) {
  nb::class_<Kernel>(module, name)
      .def_static(
          "validate",
          [](const Request&... request) { return to_python(Kernel::validate(request...).error); })
      .def_static("configure",
                  [](const Request&... request, int threads) {
                    return without_gil([&] { return Kernel::configure(request..., threads); });
                  })
      .def("units", [](const Kernel& self) { return self.window().end; })
      .def("run", &run<Kernel>, nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace

void define_kernels(nb::module_& module) {
  nb::class_<Description>(module, "Description")
      .def("__init__", [](Description* self, nb::handle dtype, Shape shape, Shape strides,
                          float scale, int32_t zero_point) {
        new (self)
            Description{to_dtype(dtype), std::move(shape), std::move(strides), scale, zero_point};
      });
  nb::class_<Function>(module, "Function")
      .def_static(
          "builtin",
          [](uint8_t number, std::optional<double> a, std::optional<double> b) {
            return Function(static_cast<Builtin>(number), a, b);
          },
          nb::arg(), nb::arg().none(), nb::arg().none())
      .def_static("traced",
                  [](const PythonOperator& source) { return Function(source.definition()); });
  nb::class_<ResizeOptions>(module, "ResizeOptions")
      .def("__init__", [](ResizeOptions* self, uint8_t mode, uint8_t coordinates, uint8_t rounding,
                          std::array<int, 2> axes, float cubic_coefficient, bool antialias) {
        new (self) ResizeOptions{ResizeOptions::Mode{mode},
                                 ResizeOptions::Coordinates{coordinates},
                                 ResizeOptions::Rounding{rounding},
                                 axes,
                                 cubic_coefficient,
                                 antialias};
      });
  define_kernel<Activation, Function, std::vector<Description>, Description>(module, "Activation");
  define_kernel<Resize, Description, Description, ResizeOptions>(module, "Resize");
}

}  // namespace tenon::python
