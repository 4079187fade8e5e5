#include "base/memory.h"
#include "core/helpers.h"

namespace tenon::test {
namespace {

TEST(Tensor, SharesElementsWhenReshaped) {
  const Tensor tensor = counting({2, 3});
  EXPECT_EQ(tensor.reshaped({3, 2}).data(), tensor.data());
  EXPECT_TRUE(fails_with("holds 4 elements, not 6", [&] { tensor.reshaped({4}); }));
}

TEST(Tensor, RejectsBadShapesAndTypes) {
  EXPECT_TRUE(fails_with("negative", [] { return Tensor(DType::f32, {2, -1}); }));
  EXPECT_TRUE(fails_with("too many", [] { return Tensor(DType::u8, {1L << 32, 1L << 32}); }));
  EXPECT_TRUE(fails_with("too large", [] { return Tensor(DType::f32, {1L << 62}); }));
  EXPECT_TRUE(fails_with("float32, not int64", [] { counting({1}).values<int64_t>(); }));
  EXPECT_TRUE(fails_with("holds 3 elements, not 2", [] { floats({3}, {1, 2}); }));
}

TEST(Memory, IsAligned) {
  constexpr size_t kHugePage = 2 << 20;
  for (const size_t bytes : {size_t{0}, size_t{1}, kHugePage - 1, kHugePage, 3 * kHugePage + 1}) {
    const auto address = reinterpret_cast<uintptr_t>(allocate(bytes).get());
    EXPECT_NE(address, 0);
    EXPECT_EQ(address % (bytes < kHugePage ? kCacheLine : kHugePage), 0);
  }
}

TEST(Memory, ReusesLargeBlocksOnlyOnceTheyAreFree) {
  constexpr size_t kBytes = 5 << 20;
  allocate(kBytes).get()[kBytes - 1] = std::byte{42};
  const std::shared_ptr<std::byte> again = allocate(kBytes);
  EXPECT_EQ(again.get()[kBytes - 1], std::byte{42});  // A fresh mapping would hold zeros.
  EXPECT_NE(allocate(kBytes).get(), again.get());
}

TEST(Memory, GrowsARecentBlockThatIsSomewhatTooSmall) {
  constexpr size_t kBytes = 20 << 20;
  allocate(kBytes).get()[kBytes - 1] = std::byte{42};
  const std::shared_ptr<std::byte> larger = allocate(kBytes * 3 / 2);
  EXPECT_EQ(larger.get()[kBytes - 1], std::byte{42});
  EXPECT_EQ(larger.get()[kBytes * 3 / 2 - 1], std::byte{0});
}

TEST(Memory, ReportsExhaustion) {
  EXPECT_TRUE(fails_with<Error>("out of memory", [] { allocate(SIZE_MAX - 1); }));
}

}  // namespace
}  // namespace tenon::test
