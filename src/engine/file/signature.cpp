#include "engine/file/signature.h"

#include <algorithm>

#include "base/fail.h"

namespace tenon::file {

bool is_engine(Bytes bytes) {
  size_t matches = 0;
  for (size_t i = 0; i < std::min(bytes.size(), kMagic.size()); ++i) {
    matches += bytes[i] == static_cast<std::byte>(kMagic[i]) ? 1 : 0;
  }
  return matches + 1 >= kMagic.size();
}

bool is_like_onnx(Bytes bytes) {
  constexpr std::byte kIrVersionTag{0x08};
  return !bytes.empty() && bytes[0] == kIrVersionTag;
}

void refuse_as_engine(const Image& image) {
  if (image.bytes.empty()) invalid("{} is not an engine: it is empty", image.name);
  constexpr size_t kQuoted = 24;
  const std::string_view start(reinterpret_cast<const char*>(image.bytes.data()),
                               std::min(image.bytes.size(), kQuoted));
  invalid("{} is not an engine: it starts with {:?}", image.name, start);
}

}  // namespace tenon::file
