#include "base/arena.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "base/arithmetic.h"
#include "tenon/error.h"

namespace tenon {
namespace {

TEST(Arena, GrowsOnlyWhenItMustAndKeepsItsLargePages) {
  Arena arena;
  Team team(3);
  for (const size_t bytes : {1U, 70'000U, 1'500'000U, 5'000'000U}) {
    std::byte* memory = arena.reserve(bytes, team);
    std::fill_n(memory, bytes, std::byte{7});
    EXPECT_EQ(arena.reserve(bytes / 2, team), memory);
  }
  std::byte* memory = arena.reserve(9'000'000, team);
  memory[8'999'999] = std::byte{1};
  EXPECT_EQ(memory[4'999'999], std::byte{7});
}

TEST(Arena, TakesOnlyWhatSlightGrowthNeedsAndHasItsPagesAtOnce) {
  Arena arena;
  Team team(2);
  arena.reserve(5 * kHugePage - 100, team)[0] = std::byte{7};
  EXPECT_EQ(arena.capacity(), 5 * kHugePage);
  for (const size_t bytes : {5 * kHugePage + 1, 7 * kHugePage + 12345, 20 * kHugePage + 1}) {
    const bool slight = bytes < 2 * arena.capacity();
    std::byte* memory = arena.reserve(bytes, team);
    EXPECT_EQ(arena.capacity(), round_up(bytes, slight ? Pages::kGrain : kHugePage));
    EXPECT_EQ(memory[0], std::byte{7});
    std::vector<unsigned char> pages(arena.capacity() / sysconf(_SC_PAGESIZE));
    ASSERT_EQ(mincore(memory, arena.capacity(), pages.data()), 0);
    EXPECT_TRUE(std::ranges::all_of(pages, [](unsigned char page) { return (page & 1U) != 0; }));
  }
}

TEST(Arena, WorksAfterMemoryRanOut) {
  Arena arena;
  Team team(3);
  std::byte* memory = arena.reserve(100, team);
  EXPECT_THROW(arena.reserve(size_t{1} << 60U, team), Error);
  EXPECT_EQ(arena.reserve(100, team), memory);
}

}  // namespace
}  // namespace tenon
