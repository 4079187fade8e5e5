#include "onnx/source.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/fail.h"
#include "base/file.h"

namespace tenon::importer {

Source::Source(const std::filesystem::path& path) : name_(name_of(path)) {
  const OpenFile file = open_for_reading(path);
  descriptor_ = file.descriptor;
  size_ = file.size;
}

Source::Source(std::span<const std::byte> bytes)
    : name_("the data"), size_(bytes.size()), memory_(bytes.data()) {}

Source::~Source() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void Source::check_range(uint64_t offset, uint64_t length) const {
  if (offset > size_ || length > size_ - offset) {
    invalid("{} is cut short: it has {} bytes, but {} are needed at offset {}", name_, size_,
            length, offset);
  }
}

void Source::read(uint64_t offset, uint64_t length, void* destination) const {
  check_range(offset, length);
  if (descriptor_ < 0) {
    if (length > 0) std::memcpy(destination, memory_ + offset, length);
    return;
  }
  for (uint64_t done = 0; done < length;) {
    const ssize_t count = ::pread(descriptor_, static_cast<std::byte*>(destination) + done,
                                  length - done, static_cast<off_t>(offset + done));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) invalid("cannot read {}: {}", name_, last_error());
    if (count == 0) invalid("{} became shorter while it was being read", name_);
    done += count;
  }
}

std::string Source::peek(uint64_t offset, uint64_t length) const {
  std::string bytes(std::min(length, size_ - std::min(offset, size_)), '\0');
  read(offset, bytes.size(), bytes.data());
  return bytes;
}

}  // namespace tenon::importer
