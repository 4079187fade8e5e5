#include "onnx/storage.h"

#include <charconv>

#include "base/fail.h"
#include "base/shape.h"
#include "onnx/foreign.h"
#include "onnx/outline.h"

namespace tenon::importer {
namespace {

uint64_t tensor_bytes(DType dtype, const Shape& shape) {
  uint64_t bytes = 0;
  if (__builtin_mul_overflow(element_count(shape), size_of(dtype), &bytes)) {
    invalid("the shape {} is too large", shape);
  }
  return bytes;
}

std::optional<uint64_t> number_in(const Storage::Entries& entries, std::string_view key) {
  const auto entry = entries.find(key);
  if (entry == entries.end()) return std::nullopt;
  const std::string& text = entry->second;
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) {
    invalid("the {} of its external data is {:?}, not a number of bytes", key, text);
  }
  return number;
}

/// The check is on the text alone: model caches keep files as links into another folder, and a
/// link is the doing of the folder's owner, not of the model's author.
std::filesystem::path confined(const std::string& location) {
  std::filesystem::path path = std::filesystem::path(location).lexically_normal();
  if (path.is_absolute() || *path.begin() == ".." || location.contains('\0')) {
    invalid("its external data {:?} lies outside the model's folder", location);
  }
  return path;
}

}  // namespace

void check_tensor_bytes(DType dtype, const Shape& shape, uint64_t bytes) {
  const uint64_t needed = tensor_bytes(dtype, shape);
  if (bytes != needed) {
    invalid("it has {} bytes of data, but {}{} needs {}", bytes, name_of(dtype), shape, needed);
  }
}

Tensor Storage::read(DType dtype, Shape shape, const Entries& entries) {
  const Source& source = source_for(entries);
  const uint64_t offset = number_in(entries, "offset").value_or(0);
  const uint64_t length = number_in(entries, "length").value_or(tensor_bytes(dtype, shape));
  check_tensor_bytes(dtype, shape, length);
  source.check_range(offset, length);  // before a damaged shape can ask for all memory
  Tensor tensor(dtype, std::move(shape));
  source.read(offset, length, tensor.data());
  return tensor;
}

const Source& Storage::source_for(const Entries& entries) {
  if (entries.contains(kEmbeddedKey)) return model_;
  const auto entry = entries.find("location");
  if (entry == entries.end() || entry->second.empty()) invalid("its external data has no location");
  if (!folder_) {
    invalid("its data is in the external file '{}'. Load the model from its path, not from bytes.",
            entry->second);
  }
  const std::filesystem::path location = confined(entry->second);
  if (!file_ || location != file_location_) {
    with_context([] { return "external data"; },
                 [&] { refuse_lfs_pointer(file_.emplace(*folder_ / location)); });
    file_location_ = location;
  }
  return *file_;
}

}  // namespace tenon::importer
