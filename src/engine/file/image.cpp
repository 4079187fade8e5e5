#include "engine/file/image.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "base/fail.h"
#include "base/file.h"
#include "base/memory.h"

namespace tenon::file {

Image Image::map(const std::filesystem::path& path) {
  const auto [descriptor, size] = open_for_reading(path);
  void* start = size == 0 ? nullptr : ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  const std::string failure = start == MAP_FAILED ? last_error() : "";
  ::close(descriptor);
  if (start == MAP_FAILED) throw Error(fmt::format("cannot map {}: {}", name_of(path), failure));
  if (start == nullptr) return {name_of(path)};
  const std::shared_ptr<void> owner(start, [length = size](void* at) { ::munmap(at, length); });
  return {name_of(path), {static_cast<const std::byte*>(start), size}, owner};
}

Image Image::copy(Bytes bytes) {
  const std::shared_ptr<std::byte> memory = allocate(bytes.size());
  std::ranges::copy(bytes, memory.get());
  return {"the data", {memory.get(), bytes.size()}, memory};
}

}  // namespace tenon::file
