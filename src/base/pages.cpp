#include "base/pages.h"

#include <sys/mman.h>

#include <limits>
#include <memory>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/memory_limit.h"

namespace tenon {
namespace {

/// Claims all but `kept` bytes, which the caller has claimed already.
std::span<std::byte> map_pages(size_t bytes, size_t kept = 0) {
  if (bytes > std::numeric_limits<size_t>::max() / 4) out_of_memory(bytes);
  bytes = round_up(bytes, Pages::kGrain);
  const size_t alignment = bytes < kHugePage ? Pages::kGrain : kHugePage;
  size_t space = bytes + alignment;
  claim_memory(bytes - kept);
  void* const mapping =
      mmap(nullptr, space, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) {
    unclaim_memory(bytes - kept);
    out_of_memory(bytes);
  }
  void* aligned = mapping;
  auto* const start = static_cast<std::byte*>(std::align(alignment, bytes, aligned, space));
  if (start != mapping) munmap(mapping, start - static_cast<std::byte*>(mapping));
  munmap(start + bytes, space - bytes);
  return {start, bytes};
}

void unmap_pages(std::span<std::byte> memory, size_t kept = 0) {
  munmap(memory.data(), memory.size());
  unclaim_memory(memory.size() - kept);
}

}  // namespace

Pages::Pages(size_t bytes) : memory_(map_pages(bytes)) {}

Pages::~Pages() {
  if (!memory_.empty()) unmap_pages(memory_);
}

void Pages::grow(size_t bytes) {
  const std::span<std::byte> larger = map_pages(bytes, size());
  if (!memory_.empty() && mremap(data(), size(), larger.size(), MREMAP_MAYMOVE | MREMAP_FIXED,
                                 larger.data()) == MAP_FAILED) {
    unmap_pages(larger, size());
    out_of_memory(bytes);
  }
  memory_ = larger;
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
