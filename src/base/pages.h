#pragma once

#include <cstddef>
#include <span>
#include <utility>

namespace tenon {

/// Memory straight from the system, which supplies and clears each page when it is first touched.
/// It can grow without giving up the pages that it has.
///
/// Huge pages are the fastest to use, but the wait for one has no useful bound: the system may have
/// to compact memory, and a virtual machine may have to get the page back from its host, which
/// takes milliseconds. Small pages come from fragments that are at hand, and only as many as are
/// needed.
class Pages {
 public:
  /// Sizes are rounded up to this, a multiple of every system's page size.
  static constexpr size_t kGrain = size_t{64} << 10U;

  Pages() = default;
  /// Aligned to a huge page if it holds one. Throws `Error` when memory runs out.
  explicit Pages(size_t bytes);
  Pages(Pages&& other) noexcept : memory_(std::exchange(other.memory_, {})) {}
  Pages& operator=(Pages&& other) noexcept {
    std::swap(memory_, other.memory_);
    return *this;
  }
  ~Pages();

  std::byte* data() const { return memory_.data(); }
  size_t size() const { return memory_.size(); }

  /// Moves the pages to a larger place. Throws as the constructor does, and then changes nothing.
  void grow(size_t bytes);

  /// Advice on the size of the pages that are yet to come. While huge ones are wanted, the system
  /// also merges small ones in the background.
  void want_huge(bool huge);

  /// Has the system supply these bytes now, whose contents are lost. Threads may share this work.
  /// `offset` is a multiple of `kGrain`.
  void populate(size_t offset, size_t bytes);

 private:
  std::span<std::byte> memory_;
};

}  // namespace tenon
