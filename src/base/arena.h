#pragma once

#include "base/pages.h"
#include "base/thread_pool.h"

namespace tenon {

/// Working memory that only grows. It keeps the pages that it has, since having the system clear
/// new ones can take longer than the run that needs them.
class Arena {
 public:
  /// At least this many bytes, aligned to a page. The team shares the wait for new pages: later,
  /// all would wait for whoever met one. Throws `Error` when memory runs out.
  std::byte* reserve(size_t bytes, Team& team);
  size_t capacity() const { return pages_.size(); }

 private:
  Pages pages_;
};

}  // namespace tenon
