#pragma once

#include <nanobind/nanobind.h>

namespace tenon::python {

void define_formats(nanobind::module_& module);

}  // namespace tenon::python
