#pragma once

#include <nanobind/nanobind.h>

namespace tenon::python {

void define_engine_files(nanobind::module_& module);

}  // namespace tenon::python
