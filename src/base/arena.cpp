#include "base/arena.h"

#include <sys/mman.h>

#include <memory>

#include "base/arithmetic.h"
#include "base/memory.h"

namespace tenon {
namespace {

// A multiple of every system's page size.
constexpr size_t kSmallestGrain = size_t{64} << 10U;

std::span<std::byte> map_aligned(size_t bytes, size_t alignment) {
  size_t space = bytes + alignment;
  void* const mapping =
      mmap(nullptr, space, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) out_of_memory(bytes);
  void* aligned = mapping;
  auto* const start = static_cast<std::byte*>(std::align(alignment, bytes, aligned, space));
  if (start != mapping) munmap(mapping, start - static_cast<std::byte*>(mapping));
  munmap(start + bytes, space - bytes);
  return {start, bytes};
}

}  // namespace

Arena::~Arena() {
  if (!pages_.empty()) munmap(pages_.data(), pages_.size());
}

std::byte* Arena::reserve(size_t bytes) {
  if (bytes <= pages_.size()) return pages_.data();
  const size_t grain = bytes < kHugePage / 2 ? kSmallestGrain : kHugePage;
  const std::span<std::byte> larger = map_aligned(round_up(bytes, grain), grain);
  // Small pages would only get in the way of huge ones.
  if (pages_.size() < kHugePage) {
    if (!pages_.empty()) munmap(pages_.data(), pages_.size());
  } else if (mremap(pages_.data(), pages_.size(), larger.size(), MREMAP_MAYMOVE | MREMAP_FIXED,
                    larger.data()) == MAP_FAILED) {
    munmap(larger.data(), larger.size());
    out_of_memory(bytes);
  }
  if (grain == kHugePage) madvise(larger.data(), larger.size(), MADV_HUGEPAGE);
  pages_ = larger;
  return pages_.data();
}

}  // namespace tenon
