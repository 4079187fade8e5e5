#pragma once

#include <nanobind/nanobind.h>

#include "tenon/engine.h"

namespace tenon::python {

// From the dataclasses of tenon._pipeline, or None.
std::optional<ImageInput> to_image_input(nanobind::handle image);
Answer to_answer(nanobind::handle answer);

void define_pipeline(nanobind::module_& module);

}  // namespace tenon::python
