#pragma once

#include <cstddef>
#include <span>

namespace tenon {

/// Working memory that only grows. It keeps the pages that it has, since having the system clear
/// new ones can take longer than the run that needs them.
class Arena {
 public:
  Arena() = default;
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  /// At least this many bytes, aligned to a page. Throws `Error` when memory runs out.
  std::byte* reserve(size_t bytes);
  size_t capacity() const { return pages_.size(); }

 private:
  std::span<std::byte> pages_;
};

}  // namespace tenon
