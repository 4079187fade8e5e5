#pragma once

#include <nanobind/nanobind.h>

namespace tenon::python {

void define_precision(nanobind::module_& module);

}  // namespace tenon::python
