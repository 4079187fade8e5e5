#include "base/arena.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "tenon/error.h"

namespace tenon {
namespace {

TEST(Arena, GrowsOnlyWhenItMustAndKeepsItsLargePages) {
  Arena arena;
  for (const size_t bytes : {1U, 70'000U, 1'500'000U, 5'000'000U}) {
    std::byte* memory = arena.reserve(bytes);
    std::fill_n(memory, bytes, std::byte{7});
    EXPECT_EQ(arena.reserve(bytes / 2), memory);
  }
  std::byte* memory = arena.reserve(9'000'000);
  memory[8'999'999] = std::byte{1};
  EXPECT_EQ(memory[4'999'999], std::byte{7});
}

TEST(Arena, WorksAfterMemoryRanOut) {
  Arena arena;
  std::byte* memory = arena.reserve(100);
  EXPECT_THROW(arena.reserve(size_t{1} << 60U), Error);
  EXPECT_EQ(arena.reserve(100), memory);
}

}  // namespace
}  // namespace tenon
