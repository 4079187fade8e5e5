#pragma once

#include <nanobind/nanobind.h>

#include <string_view>

#include "tenon/engine.h"

namespace tenon::python {

namespace nb = nanobind;

/// A model's names need not be UTF-8. Other bytes become surrogates, as in file names.
nb::str to_python(std::string_view text);
std::string from_python(nb::handle text);

/// The type that NumPy calls `name`.
DType to_dtype(nb::handle name);

/// Views of dense, aligned arrays, by name. They last as long as the arrays do.
Tensors to_tensors(const nb::dict& arrays);

/// A NumPy array that shares the tensor's elements and keeps them alive.
nb::object to_array(const Tensor& tensor);

}  // namespace tenon::python
