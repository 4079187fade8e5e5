#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <optional>
#include <string_view>

#include "tenon/engine.h"

namespace tenon::python {

namespace nb = nanobind;

/// A model's names need not be UTF-8. Other bytes become surrogates, as in file names.
nb::str to_python(std::string_view text);
std::string from_python(nb::handle text);

/// From `bytes`, and a list of them.
std::filesystem::path to_path(nb::handle encoded);
std::vector<std::filesystem::path> to_paths(nb::handle encoded);

/// The type that NumPy calls `name`.
DType to_dtype(nb::handle name);

/// These know the types that NumPy has. Any other gives nothing, or throws.
std::optional<DType> from_dlpack(nb::dlpack::dtype dtype);
nb::dlpack::dtype to_dlpack(DType dtype);

/// A view of a dense, aligned array, which lasts as long as that does. `name` is for errors.
Tensor to_tensor(const std::string& name, nb::handle object);

/// The same, as a tensor that owns its elements.
Tensor copy_to_tensor(const std::string& name, nb::handle object);

/// A NumPy array that shares the tensor's elements and keeps them alive.
nb::object to_array(const Tensor& tensor);

template <class Item, class Convert>
nb::list to_list(const std::vector<Item>& items, const Convert& convert) {
  nb::list list;
  for (const Item& item : items) list.append(convert(item));
  return list;
}

}  // namespace tenon::python
