#include "convert.h"

#include <array>
#include <cstring>

namespace tenon::python {
namespace {

using Code = nb::dlpack::dtype_code;

struct Element {
  DType dtype;
  Code code;

  nb::dlpack::dtype dlpack() const {
    return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * size_of(dtype)), 1};
  }
};

constexpr auto kElements = std::to_array<Element>({
    {DType::f32, Code::Float},
    {DType::f16, Code::Float},
    {DType::f64, Code::Float},
    {DType::i8, Code::Int},
    {DType::i16, Code::Int},
    {DType::i32, Code::Int},
    {DType::i64, Code::Int},
    {DType::u8, Code::UInt},
    {DType::u16, Code::UInt},
    {DType::u32, Code::UInt},
    {DType::u64, Code::UInt},
    {DType::boolean, Code::Bool},
});

nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

}  // namespace

nb::str to_python(std::string_view text) {
  return nb::borrow<nb::str>(
      checked(PyUnicode_DecodeUTF8(text.data(), text.size(), "surrogateescape")));
}

std::string from_python(nb::handle text) {
  if (!nb::isinstance<nb::str>(text)) {
    throw InvalidError("a name must be a str, not " + from_python(nb::repr(text)));
  }
  const auto bytes = nb::borrow<nb::bytes>(
      checked(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape")));
  return {bytes.c_str(), bytes.size()};
}

std::filesystem::path to_path(nb::handle encoded) {
  return nb::cast<nb::bytes>(encoded).c_str();
}

std::vector<std::filesystem::path> to_paths(nb::handle encoded) {
  std::vector<std::filesystem::path> paths;
  for (const nb::handle path : encoded) paths.push_back(to_path(path));
  return paths;
}

DType to_dtype(nb::handle name) {
  const std::string text = from_python(name);
  for (uint8_t number = 0; number <= static_cast<uint8_t>(DType::boolean); ++number) {
    if (name_of(DType{number}) == text) return DType{number};
  }
  throw UnsupportedError("Tenon has no type " + text);
}

std::optional<DType> from_dlpack(nb::dlpack::dtype dtype) {
  const auto* element = std::ranges::find(kElements, dtype, &Element::dlpack);
  return element == kElements.end() ? std::nullopt : std::optional(element->dtype);
}

nb::dlpack::dtype to_dlpack(DType dtype) {
  const auto* element = std::ranges::find(kElements, dtype, &Element::dtype);
  if (element == kElements.end()) {
    throw UnsupportedError("NumPy has no type " + std::string(name_of(dtype)));
  }
  return element->dlpack();
}

Tensor to_tensor(const std::string& name, nb::handle object) {
  nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu> array;
  if (nb::try_cast(object, array, /*convert=*/false)) {
    if (const std::optional<DType> dtype = from_dlpack(array.dtype())) {
      Shape shape(array.shape_ptr(), array.shape_ptr() + array.ndim());
      // Only buffers for outputs are written to, and the package checks that those are writable.
      return {*dtype, std::move(shape), const_cast<void*>(array.data())};
    }
  }
  throw InvalidError("'" + name + "' has elements of type " +
                     from_python(nb::str(nb::getattr(object, "dtype"))) +
                     "; a tensor holds real numbers or booleans");
}

Tensor copy_to_tensor(const std::string& name, nb::handle object) {
  const Tensor view = to_tensor(name, object);
  Tensor copy(view.dtype(), view.shape());
  if (view.size() > 0) std::memcpy(copy.data(), view.data(), view.bytes());
  return copy;
}

nb::object to_array(const Tensor& tensor) {
  const std::vector<size_t> shape(tensor.shape().begin(), tensor.shape().end());
  const nb::capsule owner(new Tensor(tensor),
                          [](void* copy) noexcept { delete static_cast<Tensor*>(copy); });
  return nb::ndarray<nb::numpy>(tensor.data(), shape.size(), shape.data(), owner, nullptr,
                                to_dlpack(tensor.dtype()))
      .cast();
}

}  // namespace tenon::python
