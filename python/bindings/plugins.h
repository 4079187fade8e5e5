#pragma once

#include <nanobind/nanobind.h>

#include <filesystem>
#include <vector>

namespace tenon::python {

namespace nb = nanobind;

/// From a list of `bytes`.
std::vector<std::filesystem::path> to_paths(const nb::list& paths);

void define_plugins(nb::module_& module);

}  // namespace tenon::python
