#include "machine/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <new>

namespace emulator {
namespace {

constexpr size_t kPage = 4096;
/// Wide enough that a row too many does not reach other memory.
constexpr size_t kGuard = 256 * kPage;

size_t round_up(size_t number, size_t step) {
  return (number + step - 1) / step * step;
}

}  // namespace

GuardedMemory::GuardedMemory(size_t bytes, size_t alignment)
    : page_bytes_(round_up(bytes, kPage)), size_(bytes) {
  void* mapping =
      mmap(nullptr, page_bytes_ + 2 * kGuard, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  pages_ = static_cast<char*>(mapping) + kGuard;
  if (mprotect(pages_, page_bytes_, PROT_READ | PROT_WRITE) != 0) {
    munmap(mapping, page_bytes_ + 2 * kGuard);
    throw std::bad_alloc();
  }
  data_ = pages_ + page_bytes_ - round_up(bytes, alignment);
}

GuardedMemory::~GuardedMemory() {
  munmap(pages_ - kGuard, page_bytes_ + 2 * kGuard);
}

bool GuardedMemory::contains(const void* start, size_t bytes) const {
  const size_t offset = reinterpret_cast<size_t>(start) - reinterpret_cast<size_t>(data_);
  return offset <= size_ && bytes <= size_ - offset;
}

void GuardedMemory::poison() {
  std::memset(pages_, kPoison, page_bytes_);
}

bool GuardedMemory::margins_intact() const {
  const auto poisoned = [](char byte) { return static_cast<unsigned char>(byte) == kPoison; };
  return std::all_of(pages_, data_, poisoned) &&
         std::all_of(data_ + size_, pages_ + page_bytes_, poisoned);
}

}  // namespace emulator
