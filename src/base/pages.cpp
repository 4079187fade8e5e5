#include "base/pages.h"

#include <sys/mman.h>

#include <limits>
#include <memory>

#include "base/arithmetic.h"
#include "base/memory.h"

namespace tenon {

Pages::Pages(size_t bytes) {
  if (bytes > std::numeric_limits<size_t>::max() / 4) out_of_memory(bytes);
  bytes = round_up(bytes, kGrain);
  const size_t alignment = bytes < kHugePage ? kGrain : kHugePage;
  size_t space = bytes + alignment;
  void* const mapping =
      mmap(nullptr, space, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) out_of_memory(bytes);
  void* aligned = mapping;
  auto* const start = static_cast<std::byte*>(std::align(alignment, bytes, aligned, space));
  if (start != mapping) munmap(mapping, start - static_cast<std::byte*>(mapping));
  munmap(start + bytes, space - bytes);
  memory_ = {start, bytes};
}

Pages::~Pages() {
  if (!memory_.empty()) munmap(data(), size());
}

void Pages::grow(size_t bytes) {
  Pages larger(bytes);
  if (!memory_.empty() && mremap(data(), size(), larger.size(), MREMAP_MAYMOVE | MREMAP_FIXED,
                                 larger.data()) == MAP_FAILED) {
    out_of_memory(bytes);
  }
  memory_ = std::exchange(larger.memory_, {});
}

// Always for the whole, since a mapping that advice has split cannot be moved.
void Pages::want_huge(bool huge) {
  madvise(data(), size(), huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

void Pages::populate(size_t offset, size_t bytes) {
  // Linux's MADV_POPULATE_WRITE, which older headers lack. It takes half as long as a fault for
  // each page, which serves before Linux 5.14.
  constexpr int kPopulateWrite = 23;
  constexpr size_t kSmallestPage = 4096;
  if (madvise(data() + offset, bytes, kPopulateWrite) == 0) return;
  for (size_t i = offset; i < offset + bytes; i += kSmallestPage) memory_[i] = {};
}

}  // namespace tenon
