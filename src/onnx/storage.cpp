#include "onnx/storage.h"

#include <algorithm>
#include <charconv>

#include "base/fail.h"
#include "base/file.h"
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

std::filesystem::path confined(const std::string& location) {
  std::filesystem::path path = std::filesystem::path(location).lexically_normal();
  if (path.is_absolute() || *path.begin() == ".." || location.contains('\0')) {
    invalid("its external data {:?} lies outside the model's folder", location);
  }
  return path;
}

/// The deepest folder that holds both.
std::filesystem::path shared_folder(const std::filesystem::path& a,
                                    const std::filesystem::path& b) {
  const auto end = std::ranges::mismatch(a, b).in1;
  return std::ranges::fold_left(a.begin(), end, std::filesystem::path(), std::divides());
}

/// An archive can bring a link to any of its user's files along with a model. So a link may lead
/// only as far out as the model's own link does, as both do in a cache of models. Hugging Face's
/// also shares files between models, in "blobs" one level higher.
void check_links(const std::filesystem::path& model, const std::filesystem::path& data) {
  const auto resolved = [](const std::filesystem::path& path) {
    std::error_code error;
    std::filesystem::path real = std::filesystem::canonical(path, error);
    if (error) invalid("cannot follow {}: {}", name_of(path), error.message());
    return real;
  };
  const std::filesystem::path folder = resolved(model.parent_path() / ".");
  const std::filesystem::path root = shared_folder(folder, resolved(model));
  const std::filesystem::path target = resolved(data);
  const auto holds = [&](const auto& place) { return shared_folder(place, target) == place; };
  if (holds(root) || (root != folder && holds(root.parent_path() / "blobs"))) return;
  invalid("{} leads to {}, outside the model's folder. If that is meant, copy the file there.",
          name_of(data), name_of(target));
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
  if (!path_) {
    invalid("its data is in the external file '{}'. Load the model from its path, not from bytes.",
            entry->second);
  }
  const std::filesystem::path location = confined(entry->second);
  if (!file_ || location != file_location_) {
    const auto open = [&](const std::filesystem::path& data) {
      file_.emplace(data);
      check_links(*path_, data);
      refuse_lfs_pointer(*file_);
    };
    with_context([] { return "external data"; }, [&] { open(path_->parent_path() / location); });
    file_location_ = location;
  }
  return *file_;
}

}  // namespace tenon::importer
