#pragma once

#include <cstddef>

namespace emulator {

/// Bytes of this make a NaN of every floating-point type.
constexpr unsigned char kPoison = 0xFF;

/// Memory between pages that cannot be touched. It ends as near the second as its alignment allows.
class GuardedMemory {
 public:
  /// Throws `std::bad_alloc`.
  GuardedMemory(size_t bytes, size_t alignment);
  GuardedMemory(const GuardedMemory&) = delete;
  GuardedMemory& operator=(const GuardedMemory&) = delete;
  ~GuardedMemory();

  char* data() const { return data_; }
  size_t size() const { return size_; }
  bool contains(const void* start, size_t bytes) const;

  /// Also fills the margins between the memory and its guards.
  void poison();
  /// Whether the margins still hold the poison.
  bool margins_intact() const;

 private:
  char* pages_;
  size_t page_bytes_;
  char* data_;
  size_t size_;
};

}  // namespace emulator
