#pragma once

#include <nanobind/nanobind.h>

namespace tenon::python {

namespace nb = nanobind;

void define_plugins(nb::module_& module);

}  // namespace tenon::python
