#pragma once

#include <nanobind/nanobind.h>

#include "tenon/engine.h"

namespace tenon::python {

Pins to_pins(const nanobind::dict& pins);

void define_precision(nanobind::module_& module);

}  // namespace tenon::python
