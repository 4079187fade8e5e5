#include "onnx/foreign.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "base/fail.h"

namespace tenon::importer {
namespace {

using namespace std::string_view_literals;

struct Signature {
  size_t offset;
  std::string_view bytes;
  std::string_view meaning;
};

constexpr auto kSignatures = std::to_array<Signature>({
    {0, "\x89PNG", "a PNG image"},
    {0, "\xFF\xD8\xFF", "a JPEG image"},
    {0, "PK\x03\x04", "a zip archive, such as a PyTorch checkpoint; export it to ONNX first"},
    {0, "\x80\x02", "a pickle, such as a PyTorch checkpoint; export it to ONNX first"},
    {0, "\x80\x04", "a pickle, such as a PyTorch checkpoint; export it to ONNX first"},
    {0, "\x1F\x8B", "a gzip archive; unpack it first"},
    {0, "\x89HDF", "an HDF5 file, such as a Keras model; export it to ONNX first"},
    {0, "\x93NUMPY", "a NumPy array"},
    {0, "GGUF", "a GGUF file"},
    {0, R"({"base_code")", "a Paddle model; load it by its path in Python, or use 'tenon export'"},
    {4, "TFL3", "a TensorFlow Lite model; convert it to ONNX first"},
    {4, "ORTM", "in ONNX Runtime's own format; load the .onnx file that it was made from"},
    {4, "\0\0\0\0{\""sv, "a safetensors file, which holds weights but no graph"},
});

constexpr size_t kStartBytes = 256;

bool is_text(std::string_view bytes) {
  return std::ranges::all_of(bytes, [](unsigned char byte) {
    return byte >= ' ' || byte == '\n' || byte == '\r' || byte == '\t';
  });
}

}  // namespace

void refuse_lfs_pointer(const Source& source) {
  if (source.peek(0, kStartBytes).starts_with("version https://git-lfs")) {
    invalid("{} is a Git LFS pointer, not the file itself. Run 'git lfs pull' to fetch it.",
            source.name());
  }
}

void refuse_foreign(const Source& source) {
  if (source.size() == 0) invalid("{} is empty", source.name());
  refuse_lfs_pointer(source);
  const std::string start = source.peek(0, kStartBytes);
  for (const auto& [offset, bytes, meaning] : kSignatures) {
    if (start.size() > offset && start.compare(offset, bytes.size(), bytes) == 0) {
      invalid("{} is not an ONNX model: it is {}", source.name(), meaning);
    }
  }
  // The tag of a model's first field, its IR version, is a control character.
  if (is_text(start)) {
    constexpr size_t kQuoted = 40;
    invalid("{} is not an ONNX model: it is text, starting {:?}", source.name(),
            start.substr(0, kQuoted));
  }
}

}  // namespace tenon::importer
